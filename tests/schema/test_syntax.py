"""The verdicts are those of kube-apiserver 1.34.3."""

from policyengine.schema.syntax import indexes, webhook_url_fault


def test_an_index_may_have_a_sign():
    assert indexes("+0,2-3") == indexes("0,2-3") == [range(1), range(2, 4)]


def test_a_webhooks_url_has_only_whole_escapes():
    assert webhook_url_fault("https://hook.example.com/validate%")
    assert webhook_url_fault("https://hook.example.com/a%20b") is None
