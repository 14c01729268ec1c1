mod errors;
mod hash;
mod kubectl;
mod lenient;
mod limits;
mod lines;
mod reading;
mod upstream;

/// Four lines that make a document an object.
fn header(name: &str) -> String {
    format!("apiVersion: example.com/v1\nkind: Sample\nmetadata:\n  name: {name}\n")
}

fn names(documents: &[capx_manifest::Document]) -> Vec<&str> {
    documents.iter().map(|document| document.object.name()).collect()
}
