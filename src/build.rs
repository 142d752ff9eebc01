//! Links the binary at a fixed address on Linux. Relocating its 43,000 pointers, most of them the
//! inference engine's, would otherwise take a tenth of every hook's time.

fn main() {
    let target = |fact: &str| std::env::var(format!("CARGO_CFG_TARGET_{fact}")).unwrap_or_default();
    if target("OS") == "linux" && target("ENV") == "gnu" {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    println!("cargo::rerun-if-changed=src/build.rs");
}
