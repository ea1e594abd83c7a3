//! A catalogue of one model, and a server for it on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use sha2::{Digest, Sha256};

use super::{Workspace, photo};

/// Serves each of `responses` to one request on loopback, and returns the address of a model there.
pub fn serve(responses: Vec<Vec<u8>>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/model.safetensors", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for (response, stream) in responses.into_iter().zip(listener.incoming()) {
            let mut stream = stream.unwrap();
            BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
            let _ = stream.write_all(&response);
        }
    });
    url
}

pub fn response(head: &str, length: usize, body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 {head}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n").as_bytes(), body]
        .concat()
}

/// With a catalogue that lists `file` as `tiny`.
pub fn with_catalogue(file: &[u8], url: &str) -> Workspace {
    let (space, length) = (Workspace::new(), file.len());
    let checksum: String = Sha256::digest(file).iter().map(|byte| format!("{byte:02x}")).collect();
    space.write(
        "catalogue.tsv",
        format!("header\ntiny\tesrgan\t2\tCC0-1.0\tthe tests\tphoto\t{length}\t{checksum}\t{url}\n"),
    );
    space.save("in.png", photo(9, 7));
    space
}
