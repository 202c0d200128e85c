import pytest


@pytest.fixture
def report(capsys):
    """Print a row of the table, and fail if it misses its target."""

    def report(work, ours, baseline, most, remark=""):
        with capsys.disabled():
            print(
                f"\n| {work} | {ours * 1000:,.0f} ms | {baseline * 1000:,.0f} ms "
                f"| {ours / baseline:.2f} | {most} | {remark} |"
            )
        assert ours / baseline <= most

    return report
