//! `hansard notify`

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &hansard_config::Paths) -> anyhow::Result<()> {
    anyhow::bail!("not built yet")
}
