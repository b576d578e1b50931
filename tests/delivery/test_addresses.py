"""URLs in targets: which are taken, and how they are shown. Nothing is sent."""

import pytest

from runner.http import check_url
from runner.secrets import credentials_in, hide_credentials


@pytest.mark.parametrize(
    "url", ["HTTPS://e.example", "http://[::1]:8/a", "https://e.example:${PORT}/", "${HOOK}"]
)
def test_a_usable_url_is_taken(url):
    assert check_url(f" {url} ") == url


@pytest.mark.parametrize(
    "rest",
    [":80", "me:hush@", "e.example:port", "e.example:99999", "e.example:0", "[::1", "me:hush℀@e"],
)
def test_a_url_without_a_usable_host_and_port_is_refused_and_not_quoted(rest):
    with pytest.raises(ValueError, match="no usable host and port") as refusal:
        check_url(f"https://{rest}/hook")
    assert "hush" not in str(refusal.value)


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("me:a:b@c@e.example/", "me:[redacted]@e.example/"),
        ("me@e.example:hush@e.example/", "me@e.example:[redacted]@e.example/"),
        ("me:e@e.example/e", "me:[redacted]@e.example/e"),
        (f"me:a.{'Zq7' * 8}.b@e.example/", "me:[redacted]@e.example/"),
        ("e.example/?a=b&token=hush&c=d", "e.example/?a=b&token=[redacted]&c=d"),
        (f"e.example/?api_key={'Zq7' * 8}.b", "e.example/?api_key=[redacted]"),
        ("e.example:8/?token=${TOKEN}", "e.example:8/?token=${TOKEN}"),
    ],
)
def test_a_credential_is_hidden_whole_and_only_where_it_stands(written, shown):
    assert hide_credentials(f"webhook:https://{written}") == f"webhook:https://{shown}"


def test_a_secret_parameter_counts_as_a_credential():
    assert set(credentials_in("https://me:pw@e.example/?a=b&pass=hush")) == {"pw", "hush"}
