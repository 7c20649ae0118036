"""A recommender behind HTTP, which gives the best liked places first.

python examples/recommenders/server.py 8000
tourbench recommend --recommender http://127.0.0.1:8000
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        items = sorted(request["items"], key=lambda item: -item["liked_by"])
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"ranking": [item["id"] for item in items]}).encode())


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
