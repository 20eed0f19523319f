//! The `sidereal` command.

mod cli;

// It also serves librdkafka. Loading many rules takes a quarter less time than with the system's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
