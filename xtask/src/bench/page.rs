//! Puts measured tables between their markers in `docs/benchmarks.md`.

use anyhow::{Context, Result};
use sysinfo::{CpuRefreshKind, RefreshKind, System};

const END: &str = "<!-- end -->";

/// A table, with its notes.
pub struct Section {
    /// It follows the marker `<!-- name -->` in the page.
    name: String,
    /// Whether nothing of it was filtered out.
    is_whole: bool,
    pub text: String,
}

impl Section {
    pub fn new(name: &str, is_whole: bool, text: String) -> Self {
        Self { name: name.into(), is_whole, text }
    }
}

/// A sentence on the hardware.
pub fn machine() -> String {
    let system = System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
    let brand = system.iter().flat_map(System::cpus).next().map_or("an unknown processor", |cpu| cpu.brand().trim());
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    #[cfg(target_arch = "x86_64")]
    let brand = match (is_x86_feature_detected!("avx512f"), is_x86_feature_detected!("avx2")) {
        (true, _) => format!("{brand} (AVX-512)"),
        (false, true) => format!("{brand} (AVX2)"),
        (false, false) => brand.into(),
    };
    format!("Measured on {brand}, with {threads} thread{}.", if threads == 1 { "" } else { "s" })
}

fn spliced(page: &str, section: &Section, machine: &str) -> Result<String> {
    let marker = format!("<!-- {} -->", section.name);
    let (before, rest) = page.split_once(&marker).with_context(|| format!("docs/benchmarks.md has no {marker}"))?;
    let (_, after) = rest.split_once(END).with_context(|| format!("no {END} follows {marker}"))?;
    Ok(format!("{before}{marker}\n{}\n{machine}\n{END}{after}", section.text))
}

pub fn write(sections: &[Section], machine: &str) -> Result<()> {
    let path = crate::root().join("docs/benchmarks.md");
    let mut whole = sections.iter().filter(|section| section.is_whole);
    let page = whole.try_fold(std::fs::read_to_string(&path)?, |page, section| spliced(&page, section, machine))?;
    Ok(std::fs::write(path, page)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_named_section_changes() {
        let page = "A\n<!-- a -->\nold\n<!-- end -->\nB\n<!-- b -->\nkept\n<!-- end -->\n";
        let new = spliced(page, &Section::new("a", true, "new\n".into()), "Here.").unwrap();
        assert_eq!(new, page.replace("old", "new\n\nHere."));
        assert!(spliced(page, &Section::new("c", true, String::new()), "").is_err());
    }

    #[test]
    fn the_page_has_a_place_for_each_group() {
        let page = std::fs::read_to_string(crate::root().join("docs/benchmarks.md")).unwrap();
        let cases = crate::bench::cases::all().unwrap();
        for name in cases.iter().map(|case| case.group()).chain(["kernels", "steps", "peers", "simulators", "errors"]) {
            spliced(&page, &Section::new(name, true, String::new()), "").unwrap();
        }
    }
}
