//! `sidereal eval`.

use std::io::{self, Write};

use sidereal::{Diagnostic, Diagnostics, Expression, printable};

use super::outcome::show;
use super::{Options, Outcome, Status};

#[derive(clap::Args)]
pub struct Arguments {
    /// The expression; put `--` before one that starts with a minus sign
    #[arg(value_name = "EXPR", allow_negative_numbers = true)]
    expression: String,

    /// The event whose fields it reads, as a JSON object
    #[arg(long, value_name = "JSON", default_value = "{}")]
    event: String,
}

pub fn run(arguments: Arguments, options: &Options) -> Outcome {
    match evaluate(&arguments, options) {
        Ok(json) => {
            writeln!(io::stdout(), "{}", printable(&json))?;
            Ok(Status::Success)
        }
        Err(problems) => {
            show(&problems);
            Ok(Status::Failure)
        }
    }
}

fn evaluate(arguments: &Arguments, options: &Options) -> Result<String, Diagnostics> {
    let expression = Expression::compile(&arguments.expression, &options.config())?;
    expression.warnings().iter().for_each(|warning| show(warning));
    let json = expression.evaluator().eval(&arguments.event, |value| value.to_json());
    Ok(json.flatten().map_err(Diagnostic::error)?)
}
