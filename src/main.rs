fn main() -> std::process::ExitCode {
    sidelong::run()
}
