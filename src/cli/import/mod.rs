use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    server: super::client::ServerArgs,
}

pub async fn run(_: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!("`import` is not built yet")
}
