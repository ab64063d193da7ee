//! The commands that name and group projects.

use std::collections::BTreeMap;
use std::io::{IsTerminal, Write, stdin, stdout};

use anyhow::Context;
use hansard_archive::{Archive, Error, Regroup};
use hansard_config::Paths;
use hansard_workers::runs::Dispatcher;

use super::Json;
use crate::commands::config::ask;
use crate::options::project_name;
use crate::output::{note, plain, print_json, quoted, table};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Rules {
    #[command(subcommand)]
    pub command: Option<RuleCommand>,
    #[command(flatten)]
    list: Json,
}

#[derive(clap::Subcommand)]
pub enum RuleCommand {
    /// Show the rules, in the order in which they are tried
    List(Json),
    /// Put every session under a folder in a project, past ones too
    Add {
        /// A folder. Quote it to use * and ?, as in '~/work/acme-*'
        #[arg(value_parser = project_name)]
        pattern: String,
        /// A project, or a name for a new one
        #[arg(value_parser = project_name)]
        project: String,
    },
    /// Take a rule away
    Remove {
        #[arg(value_parser = project_name)]
        pattern: String,
    },
}

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Portfolios {
    #[command(subcommand)]
    command: Option<PortfolioCommand>,
    #[command(flatten)]
    list: Json,
}

#[derive(clap::Subcommand)]
enum PortfolioCommand {
    /// Show the portfolios. `hansard projects show NAME` gives one's overview
    List(Json),
    /// Put projects in a portfolio, which is made if need be
    #[command(alias = "create")]
    Add {
        portfolio: String,
        #[arg(required = true, value_parser = project_name)]
        projects: Vec<String>,
    },
    /// Take projects out of a portfolio or, with none, remove the portfolio
    Remove {
        portfolio: String,
        #[arg(value_parser = project_name)]
        projects: Vec<String>,
    },
}

pub fn change(archive: &Archive, change: Regroup) -> anyhow::Result<()> {
    Ok(writeln!(stdout(), "{}", plain(&archive.regroup(&change)?))?)
}

/// Any change can bring two coordinators into one project, or part them.
pub fn settle_coordinators(archive: &Archive, paths: &Paths) -> anyhow::Result<()> {
    let Some(runs) = archive.runs()? else { return Ok(()) };
    let projects = runs
        .crews()?
        .iter()
        .map(|crew| archive.project_of(&crew.place).map(|project| (project.id.clone(), project)))
        .collect::<Result<BTreeMap<_, _>, _>>()?;
    for project in projects.values() {
        let Err(Error::SeveralCoordinators(all)) = archive.crew_in(project, runs.crews()?) else {
            Dispatcher::open(paths)?.recount_helpers(archive, project)?;
            continue;
        };
        writeln!(stdout(), "{} now has several coordinators:", plain(&project.name))?;
        all.iter().try_for_each(|(id, key)| writeln!(stdout(), "  {id}  of {}", plain(key)))?;
        if !stdin().is_terminal() {
            writeln!(
                stdout(),
                "Choose one: hansard coordinator keep N --project {}",
                plain(&quoted(project.name.as_ref()))
            )?;
            continue;
        }
        let listed = |answer: &str| {
            all.iter().map(|(id, _)| *id).find(|id| id.to_string() == answer).context("give one of those numbers")
        };
        let kept = ask("Which stays? The others' work is stopped.", &all[0].0.to_string(), listed)?;
        Dispatcher::open(paths)?.keep(archive, project, kept)?;
    }
    Ok(())
}

pub fn undo(archive: &Archive) -> anyhow::Result<()> {
    Ok(writeln!(stdout(), "Undone: {}", plain(&archive.undo_regroup()?))?)
}

pub fn rules(archive: &Archive, rules: Rules) -> anyhow::Result<()> {
    match rules.command.unwrap_or(RuleCommand::List(rules.list)) {
        RuleCommand::Add { pattern, project } => change(archive, Regroup::AddRule { pattern, project }),
        RuleCommand::Remove { pattern } => change(archive, Regroup::RemoveRule { pattern }),
        RuleCommand::List(Json { json: true }) => print_json(&archive.rules()?),
        RuleCommand::List(_) => {
            let rows = archive.rules()?.into_iter().map(|rule| vec![rule.pattern, rule.project]);
            list(
                &["FOLDERS", "PROJECT"],
                rows.collect(),
                "No rules. `hansard projects rule add FOLDER PROJECT` makes one.",
            )
        }
    }
}

pub fn portfolios(archive: &Archive, portfolios: Portfolios) -> anyhow::Result<()> {
    match portfolios.command.unwrap_or(PortfolioCommand::List(portfolios.list)) {
        PortfolioCommand::Add { portfolio, projects } => {
            change(archive, Regroup::AddToPortfolio { portfolio, projects })
        }
        PortfolioCommand::Remove { portfolio, projects } => {
            change(archive, Regroup::RemoveFromPortfolio { portfolio, projects })
        }
        PortfolioCommand::List(Json { json: true }) => print_json(&archive.portfolios()?),
        PortfolioCommand::List(_) => {
            let rows =
                archive.portfolios()?.into_iter().map(|portfolio| vec![portfolio.name, portfolio.projects.join(", ")]);
            list(
                &["PORTFOLIO", "PROJECTS"],
                rows.collect(),
                "No portfolios. `hansard projects portfolio add NAME PROJECT...` makes one.",
            )
        }
    }
}

fn list(header: &[&str], rows: Vec<Vec<String>>, if_empty: &str) -> anyhow::Result<()> {
    if rows.is_empty() {
        note(if_empty);
        return Ok(());
    }
    table(header, rows)
}
