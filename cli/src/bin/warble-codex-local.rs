fn main() -> std::process::ExitCode {
    cli::warble::main()
}
