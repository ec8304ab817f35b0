//! Tests of the built binary, from outside. `DRIFTLINE_TEST_DATABASE` runs them on a Postgres server.

mod accounts;
mod architecture;
mod atlantis;
mod classifying;
mod comments;
mod drift;
mod exec;
mod explain;
mod fix;
mod hcp;
mod import;
mod noise;
mod notices;
mod operating;
mod pages;
mod pipelines;
mod posting;
mod push;
mod released;
mod replicas;
mod review;
mod roles;
mod rules;
mod single_sign_on;
mod support;
mod triage;
