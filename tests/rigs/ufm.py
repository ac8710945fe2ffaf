"""A stand-in for UFM's REST API, for `loopback.serving`."""

from base64 import b64encode

TOKEN, USERNAME, PASSWORD = "t0ken-s3cret", "admin", "pa55-s3cret"


class Ufm:
    def __init__(self, routes=None):
        self.reset(routes or {})

    def reset(self, routes):
        self.routes = routes  # such as resources/links, each with its items
        self.paging = "data"  # or bare, ignored, ignored-in-data
        self.largest_page = 10**6
        self.failing = {}  # (route, page) -> status
        self.trusts_certificates = False
        self.asked = []

    def __call__(self, request):
        root, _, route = request.path[1:].partition("/")
        basic = b64encode(f"{USERNAME}:{PASSWORD}".encode()).decode()
        expected = {"ufmRestV3": f"Basic {TOKEN}", "ufmRest": None if self.trusts_certificates else f"Basic {basic}"}
        if root not in expected or route not in self.routes:
            return 404, b"<html>Not Found</html>"
        if request.headers.get("Authorization") != expected[root]:
            return 401, {"error": f"refused: {request.headers.get('Authorization')}"}
        page, size = (
            int(request.query.get("page_number", 1)),
            min(int(request.query.get("rpp", 10**6)), self.largest_page),
        )
        self.asked.append((route, page))
        if status := self.failing.get((route, page)):
            return status, {"error": "failed"}
        items = self.routes[route]
        if not self.paging.startswith("ignored"):
            items = items[(page - 1) * size : page * size]
        return 200, {"data": items} if self.paging.endswith("data") else items
