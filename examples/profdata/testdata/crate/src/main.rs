fn main() {
    for argument in std::env::args().skip(1) {
        let steps = shapes::collatz_steps(argument.parse().expect("a number"));
        println!("{}", shapes::size_name(steps));
    }
}
