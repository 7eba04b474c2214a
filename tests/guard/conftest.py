import pytest

from calculus import Budget, Unbounded, guard
from tests.guard import clouds
from tests.guard.clients import Clients, assert_exact


@pytest.fixture
def sdk(provider):
    return Clients(provider.url)


@pytest.fixture
def cloud(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    with clouds.running() as server:
        yield server


@pytest.fixture
def charged(cloud):
    """Checks that a call is charged what the mock billed."""

    def check(ask, **options):
        with guard(Budget(usd=10), **options) as budget:
            ask()
            assert cloud.tokens
            assert_exact(budget, cloud)
        return budget

    return check


@pytest.fixture
def unbounded(cloud):
    def check(name, ask, **limits):
        with guard(Budget(**limits or {"usd": 1000})), pytest.raises(Unbounded, match=name):
            ask()
        assert not cloud.exchanges

    return check
