mod aws;
mod stand_ins;

use capx_tests::Instance;

/// Every instance that there ever was, as `image state`.
fn history(instances: &[Instance]) -> Vec<String> {
    instances.iter().map(|instance| format!("{} {}", instance.image, instance.state)).collect()
}

/// Instances of these images, of which only the last runs.
fn succession(images: &[&str]) -> Vec<String> {
    let state = |index: usize| if index + 1 == images.len() { "running" } else { "terminated" };
    images.iter().enumerate().map(|(index, image)| format!("{image} {}", state(index))).collect()
}
