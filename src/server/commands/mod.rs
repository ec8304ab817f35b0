//! The commands that open the database.

pub mod accounts;
pub mod backup;
mod database;
pub mod reclassify;
pub mod rotate_key;
pub mod serve;
