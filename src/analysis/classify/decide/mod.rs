//! Stage 3: decides the class and the origin of each difference of a plan.

pub mod companions;
pub mod drift;
pub mod hazard;
pub mod known;
pub mod noise;
pub mod origin;
pub mod reading;
pub mod second_plan;
