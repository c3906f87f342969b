import pytest
from helpers.http_server import serve_site

from vemlib.course.authoring.site.paths import PDF_NAME, SITE_DIRECTORY


@pytest.fixture(scope="session")
def site():
    if not (SITE_DIRECTORY / PDF_NAME).exists():
        pytest.skip("the site is not built: run `make book`")
    return SITE_DIRECTORY


@pytest.fixture(scope="module")
def site_url(site):
    with serve_site() as root:
        yield root


@pytest.fixture
def checked_page(page):
    """A page. The test fails if a script raises an error, or a file is not found."""
    errors = []
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: errors.append(error))
    page.on("response", lambda response: response.status < 400 or errors.append(response.url))
    yield page
    assert not errors
