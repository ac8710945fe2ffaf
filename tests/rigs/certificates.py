"""An authority of the tests' own, with one certificate for 127.0.0.1 that serves a server or a client."""

import ssl

import trustme


class Certificates:
    def __init__(self, folder, demands_a_clients=False):
        self.demands_a_clients = demands_a_clients
        self.ca, self.cert, self.key = (folder / name for name in ("ca.pem", "cert.pem", "key.pem"))
        authority = trustme.CA()
        issued = authority.issue_cert("127.0.0.1", "switch.example")
        authority.cert_pem.write_to_path(self.ca)
        issued.cert_chain_pems[0].write_to_path(self.cert)
        issued.private_key_pem.write_to_path(self.key)

    def server_context(self):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=self.ca)
        context.load_cert_chain(self.cert, self.key)
        context.verify_mode = ssl.CERT_REQUIRED if self.demands_a_clients else ssl.CERT_NONE
        return context
