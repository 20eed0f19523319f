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
#[path = "../../repl/mod.rs"]
mod repl;
mod run;
mod serve;
mod table;
#[cfg_attr(not(feature = "kafka"), path = "no_worker.rs")]
mod worker;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use options::Options;
use outcome::{Outcome, Status};
use sidereal::Diagnostic;

/// Enriches security events, marks threats and scores alerts.
#[derive(Parser)]
#[command(name = "sidereal", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Command {
    /// Enrich, mark and score events from files or standard input
    Run(run::Arguments),
    /// Run the rules over logs, and show the alerts as a table
    Alerts(alerts::Arguments),
    /// Print the value of an expression as JSON
    Eval(eval::Arguments),
    /// Try expressions and rules in a shell
    Repl(repl::Arguments),
    #[command(flatten)]
    Authoring(authoring::Command),
    /// Open the workbench: alerts, sensors and tables in the browser
    Serve(serve::Arguments),
    /// Serve an editor as its language server, on standard input and output
    Lsp(lsp::Arguments),
    /// Load threat feeds and other tables into the store, and look into it
    Table(table::Arguments),
    /// Show or update the GeoIP databases
    Geoip(geoip::Arguments),
    /// Print the ingest pipeline or the index template for OpenSearch and Elasticsearch
    Index(index::Arguments),
    /// Run between Kafka topics, sharing the load with other workers
    Worker(worker::Arguments),
    /// Print a script that completes sidereal's commands in a shell
    Completions {
        /// The shell to write it for
        shell: clap_complete::Shell,
    },
}

pub fn main() -> ExitCode {
    // A panic's message may quote an event.
    std::panic::set_hook(Box::new(|panic| outcome::show(&Diagnostic::error(panic))));
    let Cli { command, options } = Cli::parse();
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

fn completions(shell: clap_complete::Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "sidereal", &mut script);
    std::io::Write::write_all(&mut std::io::stdout(), &script)?;
    Ok(Status::Success)
}
