// Rust quotes many names, and hints at its branches.
use std::collections::BTreeMap;

enum Token { Number(i64), Word(String), End }

fn weigh(token: &Token) -> Result<i64, String> {
    match token {
        Token::Number(n) => n.checked_mul(3).ok_or_else(|| "overflow".to_string()),
        Token::Word(word) => word.parse::<i64>().map_err(|e| format!("{e:?}")),
        Token::End => Ok(0),
    }
}

fn main() {
    let mut tokens: Vec<Token> = std::env::args().map(Token::Word).collect();
    tokens.extend([Token::Number(7), Token::End]);
    let mut seen = BTreeMap::new();
    for token in &tokens {
        *seen.entry(weigh(token).unwrap_or(-1)).or_insert(0) += 1;
    }
    println!("{seen:?}");
}
