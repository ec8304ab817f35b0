//! The data that the stages share. It depends on none of them.

mod event;
mod planned;
mod resource;
mod run;
mod timeline;

pub use self::event::*;
pub use self::planned::*;
pub use self::resource::*;
pub use self::run::*;
pub use self::timeline::*;
