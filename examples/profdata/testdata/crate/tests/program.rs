use std::process::Command;

// Each run of the program leaves a raw profile of its own.
#[test]
fn runs() {
    for start in ["1", "6", "97"] {
        let output = Command::new(env!("CARGO_BIN_EXE_shapes")).arg(start).output().unwrap();
        assert!(output.status.success());
    }
    assert_eq!(shapes::largest(&[3, 9, 4]), Some(9));
}
