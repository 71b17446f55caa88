//! A bookshop's catalogue, served over MCP on standard input and output.

use std::collections::BTreeSet;
use std::error::Error;

use rmcp::handler::server::wrapper::Parameters;
use rmcp::{ServiceExt, schemars, tool, tool_router};
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(Serialize)]
struct Book {
    title: &'static str,
    author: &'static str,
    shelf: &'static str,
    copies: u32,
}

const BOOKS: [Book; 6] = [
    Book { title: "Moby-Dick", author: "Herman Melville", shelf: "sea", copies: 2 },
    Book { title: "Treasure Island", author: "Robert Louis Stevenson", shelf: "sea", copies: 0 },
    Book { title: "The Moonstone", author: "Wilkie Collins", shelf: "mystery", copies: 1 },
    Book { title: "A Study in Scarlet", author: "Arthur Conan Doyle", shelf: "mystery", copies: 4 },
    Book { title: "Frankenstein", author: "Mary Shelley", shelf: "science-fiction", copies: 3 },
    Book { title: "The Time Machine", author: "H. G. Wells", shelf: "science-fiction", copies: 0 },
];

#[derive(Deserialize, schemars::JsonSchema)]
struct Shelf {
    /// A name that `list_shelves` gave.
    shelf: String,
}

struct Catalogue;

#[tool_router(server_handler)]
impl Catalogue {
    #[tool(description = "List the names of the shelves")]
    fn list_shelves(&self) -> String {
        json!(BOOKS.iter().map(|book| book.shelf).collect::<BTreeSet<_>>()).to_string()
    }

    #[tool(description = "List the books on one shelf, with how many copies are in stock")]
    fn find_books(&self, Parameters(Shelf { shelf }): Parameters<Shelf>) -> Result<String, String> {
        let books: Vec<_> = BOOKS.iter().filter(|book| book.shelf == shelf).collect();
        if books.is_empty() { Err(format!("there is no shelf called {shelf}")) } else { Ok(json!(books).to_string()) }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    Catalogue.serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}
