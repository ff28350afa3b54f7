from tests import visiting


def visit(run, query="", page="customers"):
    return sound(visiting.visit(f"{page}?run={run.id}&{query}"))


def sound(app):
    assert not app.exception
    assert not app.error
    return app
