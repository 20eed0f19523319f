//! Flags and printing. It uses only the library's public API.

mod alerts;
mod authoring;
mod brokers;
mod eval;
mod geoip;
mod index;
mod lsp;
mod options;
mod outcome;
mod progress;
#[path = "../../repl/mod.rs"]
mod repl;
mod run;
mod serve;
mod signals;
mod size;
mod style;
mod table;
mod worker;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use options::Options;
use outcome::{Outcome, Status};
use sidereal::Diagnostic;

const GETTING_STARTED: &str = "\
To try it:
  sidereal samples
  sidereal alerts samples/events.jsonl --geoip samples/city.mmdb";

/// Finds threats in security logs: enriches events, matches threat feeds, runs detection and Sigma
/// rules, and scores the alerts.
#[derive(Parser)]
#[command(name = "sidereal", version, after_help = GETTING_STARTED)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Command {
    /// Run the rules on logs, and show the alerts as a table
    Alerts(alerts::Arguments),
    /// Run the rules on logs, and write each event as enriched and scored JSON
    Run(run::Arguments),
    /// Start the workbench, a web UI for alerts, rules and threat feeds
    Serve(serve::Arguments),
    /// Evaluate one expression, and print its value as JSON
    Eval(eval::Arguments),
    /// Search logs and try rules in an interactive shell
    Repl(repl::Arguments),
    #[command(flatten)]
    Authoring(authoring::Command),
    /// Run the language server (LSP) for an editor, on standard input and output
    Lsp(lsp::Arguments),
    /// Load, list and query threat feeds and other lookup tables
    Table(table::Arguments),
    /// Show or update the GeoIP databases
    Geoip(geoip::Arguments),
    /// Print the ingest pipeline or the index template for OpenSearch and Elasticsearch
    Index(index::Arguments),
    /// Run the rules between Kafka topics; needs a build with the feature `kafka`
    Worker(worker::Arguments),
    /// Print a tab-completion script for a shell
    Completions {
        /// The shell to write it for
        shell: clap_complete::Shell,
    },
}

pub fn main() -> ExitCode {
    // A panic's message may quote an event.
    std::panic::set_hook(Box::new(|panic| outcome::show(&Diagnostic::error(panic))));
    // clap would take an option that is set in the environment for an argument, and show an error.
    if std::env::args_os().len() <= 1 {
        return outcome::exit(help());
    }
    let Cli { command, options } = match Cli::try_parse() {
        Ok(cli) => cli,
        #[cfg(not(feature = "kafka"))]
        Err(error) if worker::lacks_flags(&error) => {
            return outcome::exit(Err(brokers::not_built().into()));
        }
        Err(error) => error.exit(),
    };
    outcome::exit(match command {
        Command::Run(arguments) => run::run(arguments, &options),
        Command::Alerts(arguments) => alerts::run(arguments, &options),
        Command::Eval(arguments) => eval::run(arguments, &options),
        Command::Repl(arguments) => repl::run(arguments, &options),
        Command::Authoring(command) => authoring::run(command, &options),
        Command::Serve(arguments) => serve::run(arguments, &options),
        Command::Lsp(arguments) => lsp::run(arguments, &options),
        Command::Table(arguments) => table::run(arguments, &options),
        Command::Geoip(arguments) => geoip::run(arguments, &options),
        Command::Index(arguments) => index::run(arguments),
        Command::Worker(arguments) => worker::run(arguments, &options),
        Command::Completions { shell } => completions(shell),
    })
}

fn help() -> Outcome {
    Cli::command().print_help()?;
    Ok(Status::Success)
}

fn completions(shell: clap_complete::Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "sidereal", &mut script);
    std::io::Write::write_all(&mut std::io::stdout(), &script)?;
    Ok(Status::Success)
}
