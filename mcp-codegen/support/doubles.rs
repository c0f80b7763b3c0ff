/// Only the crate that holds this module can choose serde_json's features.
#[cfg(test)]
#[test]
fn serde_json_reads_doubles_exactly() {
    let text = "51.248178375505404";
    assert_eq!(
        serde_json::from_str::<f64>(text).ok(),
        text.parse().ok(),
        "numbers lose their last digit: run `cargo add serde_json --features float_roundtrip`"
    );
}
