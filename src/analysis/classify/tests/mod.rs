mod covers;
mod mutations;
mod properties;
mod recorded;
mod rules;
mod stories;
mod world;
