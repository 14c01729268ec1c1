//! Inputs that pass the reader's limits, and what it costs to refuse them.

use anyhow::Result;

use crate::fleet::DIRECTORY;
use crate::footprint::Footprint;
use crate::offline::Checkout;
use crate::product;
use crate::table::Table;
use crate::timing::expect_lines;

const MOST_CPU_SECONDS: f64 = 2.0;
const MOST_MIB: f64 = 256.0;
const MOST_MIB_BEYOND_FILES: f64 = 100.0;

fn config_map(index: usize, data: &str) -> String {
    format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: map-{index}\ndata:\n{data}\n")
}

pub fn measure(table: &mut Table) -> Result<()> {
    let aliases = format!("  a: &a [{}]\n  b: [{}]", "{a: 1},".repeat(200), "*a,".repeat(200));
    let maps = |count: usize| format!("  a: [{}]", "{a: 1},".repeat(count));
    let inputs: [(&str, Vec<String>, &str); 5] = [
        ("50 files of aliases, 100 kB in all", (0..50).map(|index| config_map(index, &aliases)).collect(), "aliases"),
        ("`[\"]\",` repeated, 1.2 MB", vec![config_map(0, &format!("  a: {}", "[\"]\",".repeat(240_000)))], "nested"),
        ("42 MB of values in one document", vec![config_map(0, &maps(6_000_000))], "values"),
        (
            "42 MB of values in 6,000 documents",
            vec![(0..6000).map(|it| config_map(it, &maps(1000))).collect()],
            "values",
        ),
        (
            "103 MiB in one document",
            vec![config_map(0, &format!("- {}\n", "a".repeat(42)).repeat(2_400_000))],
            "values",
        ),
    ];
    for (name, files, refusal) in inputs {
        let checkout = Checkout::new()?;
        files
            .iter()
            .enumerate()
            .for_each(|(index, text)| checkout.repo.write(&format!("{DIRECTORY}/{index}.yaml"), text));
        let file_mib = files.iter().map(String::len).sum::<usize>() as f64 / f64::from(1 << 20);
        let render = checkout.command(product::plugin()?, &["render"]);
        let used = Footprint::of(&render, 2, |output| expect_lines(output, 1, &["error: ", refusal]))?;
        let most_mib = MOST_MIB.min(file_mib + MOST_MIB_BEYOND_FILES);
        table.add(used.row(&format!("Refusing {name}"), Some(MOST_CPU_SECONDS), most_mib));
    }
    Ok(())
}
