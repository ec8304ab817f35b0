mod covers;
mod mutations;
mod properties;
mod recorded;
mod rules;
mod snapshot;
mod stories;
mod world;
