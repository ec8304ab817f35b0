mod properties;
mod recorded;
mod stories;
mod world;
