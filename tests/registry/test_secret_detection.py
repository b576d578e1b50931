"""What counts as a secret in a name, in a URL and in free text, and how it is masked."""

import pytest

from runner.base.home import Home
from runner.base.text import map_texts
from runner.model.settings import Settings
from runner.secrets import Secrets, has_secret, hide_credentials, looks_secret, without_secrets

TOKEN = "Zq7" * 12


@pytest.mark.parametrize("name", ["BOT_TOKEN", "apiKey", "DB_PASS", "MYSQL_PWD", "dsn", "X_AUTH"])
def test_a_name_can_mark_a_secret(name):
    assert looks_secret(name)


@pytest.mark.parametrize("name", ["PATH", "PWD", "KEYBOARD", "AUTHOR", "BYPASS"])
def test_an_ordinary_name_does_not(name):
    assert not looks_secret(name)


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("{}", f"sk-{TOKEN}"),
        ("use {0} or {0}", f"ghp_{TOKEN}"),
        ("/bot{}/getMe", f"123456789:{TOKEN}"),
        ("https://e.example/api/webhooks/1/{}", TOKEN),
        ("postgres://hush:{}@e.example/hush", "hush"),
        ("Authorization: Bearer {}", TOKEN),
        ('"api_key": "{}"', "abcd1234"),
        ("PGPASSWORD={} psql", "'a b'"),
        ("backup --password {} now", "hush"),
        ("mysqldump -u me -p{} db", "hush"),
        ("curl -u me:{} e.example", "hush"),
    ],
)
def test_a_secret_in_text_is_masked_once_and_its_surroundings_are_kept(template, secret):
    text, masked = template.format(secret), template.format("[redacted]")
    assert has_secret(text) and without_secrets(text) == masked
    assert not has_secret(masked)


@pytest.mark.parametrize(
    "text",
    [
        "postgres://me:$PASSWORD@e.example",
        "postgres://me:pw@e.example",
        "token = read_token1(path)",
        "sort key: column12",
        "PGPASSWORD='[redacted]' psql",
    ],
)
def test_references_placeholders_and_prose_are_left_alone(text):
    assert not has_secret(text)


def test_a_target_hides_even_a_short_password():
    assert hide_credentials("https://me:pw@e.example") == "https://me:[redacted]@e.example"


def test_a_long_url_password_in_the_env_file_is_redacted_whatever_its_name(tmp_path):
    (tmp_path / ".env").write_text("A='redis://:pa$$word1@e.example'\nB=ftp://me:short@e.example\n")
    redactor = Secrets(Home(tmp_path), Settings(), {}).redactor
    assert redactor.text("pa$$word1 is not short") == "[redacted] is not short"


def test_map_texts_changes_nested_values_but_not_keys():
    assert map_texts({"a": ["b", 1, {"c": "d"}]}, str.upper) == {"a": ["B", 1, {"c": "D"}]}
