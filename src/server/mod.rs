//! The server: its storage, its rules, its background work and its routes.

pub mod commands;
mod demo;
pub mod error;
mod integrations;
mod manual;
pub mod service;
pub mod store;
pub mod web;
