use tokio::net::{TcpListener, TcpSocket};

/// A loopback port that is this test's own. Until something listens on it, connections are refused.
pub struct Port {
    pub number: u16,
    /// Linux lets a listener share the port with this socket, which keeps it from being handed to another test.
    _reservation: Option<TcpSocket>,
}

fn bound(port: u16) -> TcpSocket {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    socket.set_nodelay(true).unwrap();
    socket.bind(([127, 0, 0, 1], port).into()).unwrap();
    socket
}

impl Port {
    pub fn reserve() -> Self {
        let socket = bound(0);
        Self { number: socket.local_addr().unwrap().port(), _reservation: cfg!(target_os = "linux").then_some(socket) }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.number)
    }

    pub fn listen(&self) -> TcpListener {
        bound(self.number).listen(1024).unwrap()
    }
}
