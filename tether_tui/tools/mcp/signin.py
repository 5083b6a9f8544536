"""OAuth. The SDK does the protocol, and this asks the user."""

from contextlib import suppress
from urllib.parse import urlsplit

import httpx2
from mcp.client import oauth

from tether_tui.core import jsontext
from tether_tui.core.messages import new_id
from tether_tui.core.questions import Form
from tether_tui.tools.mcp.callers import Callers
from tether_tui.tools.mcp.setup import Setup

SIGN_IN_SECONDS = 300
_USER = "local"
_MESSAGE = (
    "Open this link to sign in. A browser on another machine ends on a page that does not load: "
    "paste that page's address here."
)
_SCHEMA = jsontext.dump({"type": "object", "properties": {"address": {"type": "string", "title": "Address"}}})


def http_client(**settings: object) -> httpx2.AsyncClient:
    """It uses the proxy and certificate variables, but never a proxy for this machine."""
    direct = dict.fromkeys(("all://localhost", "all://127.0.0.1", "all://[::1]"))
    return httpx2.AsyncClient(mounts=direct, **settings)  # type: ignore[arg-type]


class SignIn:
    def __init__(self, setup: Setup, callers: Callers) -> None:
        self._setup = setup
        self._callers = callers

    async def auth(self) -> oauth.UserAuth | None:
        """None for a server that is run here, or whose settings carry credentials of their own."""
        server = self._setup.settings
        if (
            not server.url
            or urlsplit(server.url).username
            or "authorization" in map(str.lower, server.headers)
        ):
            return None
        client, registered = server.oauth, None
        if client.client_id:
            issuer = client.issuer or (await self._auth().discover()).authorization_server.issuer
            registered = oauth.RegisteredClient(
                issuer=issuer, client_id=client.client_id, client_secret=client.client_secret
            )
        is_unattended = client.grant == "client_credentials"
        settings = oauth.ServerSettings(
            client=registered,
            issuer=client.issuer,
            grant=oauth.client_credentials if is_unattended else None,
            scopes=client.scopes or (() if is_unattended else None),
            # A client that was registered beforehand has one address, whoever the issuer is.
            redirect_uri=f"http://localhost:{client.callback_port}/callback"
            if client.callback_port
            else None,
            allow_fixed_redirect_uri=bool(client.callback_port or client.client_metadata_url),
        )
        return self._auth(settings)

    async def forget(self) -> bool:
        """The server is asked to revoke the tokens too. Returns whether there were any."""
        auth = self._auth()
        had_tokens = await auth.get_tokens() is not None
        with suppress(oauth.OAuthError):  # The settings may need a server that cannot be reached.
            auth = await self.auth() or auth
        await auth.delete_tokens()
        return had_tokens

    def _auth(self, settings: oauth.ServerSettings | None = None) -> oauth.UserAuth:
        url = self._setup.settings.url or ""
        app = oauth.OAuthApp(
            "Tether",
            store=self._setup.tokens,
            authorization_handler=self._authorize,
            client_metadata_url=self._setup.settings.oauth.client_metadata_url,
            server_settings={url: settings} if settings else None,
            http_client_factory=http_client,
        )
        return app.auth(url, user_id=_USER)

    async def _authorize(self, auth: oauth.UserAuth, challenge: oauth.Challenge | None) -> None:
        if not self._callers:
            raise oauth.AuthorizationRequiredError
        await oauth.authorize_in_browser(auth, challenge, open_url=self._offer_link, timeout=SIGN_IN_SECONDS)

    async def _offer_link(self, listener: str) -> None:
        """The SDK listens at `listener`, and cancels this once the browser has come back there."""
        async with http_client() as http:
            link = (await http.get(listener)).headers["location"]  # Unlike the listener, it works over SSH.
            message = _MESSAGE
            while True:
                answer = await self._callers.ask(Form(new_id(), self._setup.name, message, _SCHEMA, link))
                if answer.action != "accept":
                    raise oauth.AuthorizationRequiredError
                if not (address := str(answer.values.get("address", "")).strip()):
                    return
                pasted = urlsplit(address)
                ending = urlsplit(listener)._replace(path=pasted.path, query=pasted.query)
                if pasted.query and (await http.get(ending.geturl())).is_success:
                    return
                message = f"That is not the address that this sign-in ended on. {_MESSAGE}"
