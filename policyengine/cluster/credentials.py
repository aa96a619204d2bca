"""Who a request is from. A login that fails is an error, and never an anonymous request."""

import base64
import json
import os
import subprocess
import sys
import time
from datetime import datetime
from typing import NamedTuple
from urllib.parse import quote

from policyengine.base.errors import Error
from policyengine.base.json_paths import Json
from policyengine.cluster.kubeconfig import Access

_EXEC_VERSIONS = ("client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1")
_EXEC_EXTENSION = "client.authentication.k8s.io/exec"
_TOLD_TO_PLUGIN = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url")
# The kubelet replaces a projected token long before it expires.
_TOKEN_FILE_SECONDS = 60


class Credentials(NamedTuple):
    authorization: str | None = None
    certificate: bytes | None = None
    """In PEM, followed by its key."""
    expires: float = float("inf")


def log_in(access: Access) -> Credentials:
    if not access.secure:
        return Credentials()  # kubectl sends none in the clear.
    user = access.user
    certificate = access.pem(user, "client-certificate")
    if certificate:
        certificate += b"\n" + (access.pem(user, "client-key") or b"")
    found = _static(access)._replace(certificate=certificate)
    if found.authorization or found.certificate:
        return found
    if user.get("exec"):
        return _from_plugin(access, user["exec"])
    raise access.error("has no credentials", "check its `user`, or log in again")


def impersonation(access: Access) -> list[tuple[str, str]]:
    """The headers for `as` and its like."""
    user = access.user
    headers = [("Impersonate-Uid", user["as-uid"])] if user.get("as-uid") else []
    headers += [("Impersonate-Group", group) for group in user.get("as-groups") or ()]
    for key, values in (user.get("as-user-extra") or {}).items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    if user.get("as"):
        return [("Impersonate-User", user["as"]), *headers]
    if headers:
        raise access.error("impersonates a uid, groups or extras but no user", "add `as`")
    return []


def _static(access: Access) -> Credentials:
    user = access.user
    token, file = user.get("token"), user.get("tokenFile")
    if user.get("username") or user.get("password"):
        if token or file:
            raise access.error("has both a token and a password", "remove one")
        pair = f"{user.get('username') or ''}:{user.get('password') or ''}"
        return Credentials(f"Basic {base64.b64encode(pair.encode()).decode()}")
    if file and (not token or os.path.exists(file)):
        if not (token := access.read(file).decode().strip() or token):
            raise access.error(f"names {file}, which holds no token")
        return Credentials(f"Bearer {token}", expires=time.time() + _TOKEN_FILE_SECONDS)
    if not token and user.get("auth-provider"):
        token = _id_token(access, user["auth-provider"])
    return Credentials(f"Bearer {token}" if token else None)


def _id_token(access: Access, provider: Json) -> str:
    if provider.get("name") != "oidc":
        message = f"uses the auth provider `{provider.get('name')}`, which kubectl has dropped"
        raise access.error(message, "use your cloud's login plugin, under `exec`")
    token: str = (provider.get("config") or {}).get("id-token") or ""
    claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "==")) if token else {}
    if claims.get("exp", 0) <= time.time():
        # Renewing it can use up the refresh token, whose successor we would have to save.
        raise access.error("has no current `id-token`", "any kubectl command renews it")
    return token


def _from_plugin(access: Access, plugin: Json) -> Credentials:
    version, command = plugin.get("apiVersion"), plugin["command"]

    def failure(what: str, help: str | None = None) -> Error:
        return access.error(f"cannot log in: `{command}` {what}", help)

    if version not in _EXEC_VERSIONS:
        raise failure("has an `apiVersion` that is not supported", f"use {_EXEC_VERSIONS[0]}")
    mode = plugin.get("interactiveMode")
    interactive = mode != "Never" and sys.stdin is not None and sys.stdin.isatty()
    if mode == "Always" and not interactive:
        raise failure("needs a terminal")
    spec: Json = {"interactive": interactive}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = _cluster_info(access)
    request = {"apiVersion": version, "kind": "ExecCredential", "spec": spec}
    environment = {each["name"]: each["value"] for each in plugin.get("env") or ()}
    try:
        # It keeps standard error for its prompts. Standard input may hold the manifests.
        ran = subprocess.run(
            [command, *(plugin.get("args") or ())],
            env={**os.environ, **environment, "KUBERNETES_EXEC_INFO": json.dumps(request)},
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            check=False,
        )
    except OSError as error:
        raise failure(f"cannot be run: {error.strerror}", plugin.get("installHint")) from None
    if ran.returncode:
        raise failure(f"failed with exit status {ran.returncode}", "log in again")
    try:
        return _issued(json.loads(ran.stdout), version)
    except (ValueError, TypeError, LookupError, AttributeError):
        raise failure(f"printed no ExecCredential of {version}") from None


def _issued(answer: Json, version: str) -> Credentials:
    status = answer["status"]
    token, certificate = status.get("token"), status.get("clientCertificateData")
    if answer["apiVersion"] != version or not (token or certificate):
        raise ValueError
    until = status.get("expirationTimestamp")
    return Credentials(
        f"Bearer {token}" if token else None,
        f"{certificate}\n{status['clientKeyData']}".encode() if certificate else None,
        datetime.fromisoformat(until).timestamp() if until else float("inf"),
    )


def _cluster_info(access: Access) -> Json:
    cluster = access.cluster
    info = {key: cluster[key] for key in _TOLD_TO_PLUGIN if cluster.get(key)}
    if authority := access.pem(cluster, "certificate-authority"):
        info["certificate-authority-data"] = base64.b64encode(authority).decode()
    extensions = {each["name"]: each["extension"] for each in cluster.get("extensions") or ()}
    return info | {"config": extensions.get(_EXEC_EXTENSION)}
