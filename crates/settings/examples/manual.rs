//! Prints `docs/settings.md`.

fn main() {
    print!("{}", ferrule_settings::manual());
}
