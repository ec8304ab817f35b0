mod covers;
mod mutations;
mod properties;
mod recorded;
mod stories;
mod world;
