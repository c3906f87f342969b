"""The entry point of `make site` and `make book`. Builds are incremental."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from sphinx.cmd.build import build_main

from vemlib.course.authoring.site import frame_cache
from vemlib.course.authoring.site.pages import SiteSources
from vemlib.course.authoring.site.paths import (
    ASSET_DIRECTORY,
    BUILD_DIRECTORY,
    DOWNLOAD_DIRECTORY_NAME,
    FRAME_DIRECTORY_NAME,
    PDF_NAME,
    ROOT,
    SITE_DIRECTORY,
    FileContents,
    sync_directory,
)

SPHINX_SOURCE_DIRECTORY = BUILD_DIRECTORY / "source"
SPHINX_CACHE_DIRECTORY = BUILD_DIRECTORY / "doctrees"


def build_site(with_pdf_link: bool) -> None:
    """Write the HTML site to `SITE_DIRECTORY`. Raise a `ValueError` if Sphinx gives any warning."""
    site = SiteSources(with_pdf_link)
    sequences = [sequence for embedded in site.explorers for sequence in embedded.sequences]
    computed_count = frame_cache.update_cache(sequences, SITE_DIRECTORY / FRAME_DIRECTORY_NAME)
    sync_directory(site.downloads, SITE_DIRECTORY / DOWNLOAD_DIRECTORY_NAME)
    changed_sources = sync_directory(site.pages, SPHINX_SOURCE_DIRECTORY)
    changed_assets = sync_directory(bundle_assets(), BUILD_DIRECTORY / "static")
    if changed_assets or changed_sources - site.pages.keys():  # Sphinx would keep a deleted source's page
        remove_sphinx_output()
    if not with_pdf_link:
        (SITE_DIRECTORY / PDF_NAME).unlink(missing_ok=True)  # it would be out of date
    options = ["--quiet", "--fail-on-warning", "-c", Path(__file__).parent, "-d", SPHINX_CACHE_DIRECTORY]
    if build_main([str(argument) for argument in [*options, SPHINX_SOURCE_DIRECTORY, SITE_DIRECTORY]]):
        remove_sphinx_output()  # or the next build would skip the invalid page, and succeed
        raise ValueError("Sphinx reported the warnings or errors above")
    index_path = SITE_DIRECTORY / "index.html"
    print(f"Built {index_path}: {len(changed_sources)} sources changed, {computed_count} runs computed.")


def remove_sphinx_output() -> None:
    """Delete Sphinx's pages and cache, but keep the explorers' frames and the downloads."""
    for path in [SPHINX_CACHE_DIRECTORY, *SITE_DIRECTORY.iterdir()]:
        if path.is_file():
            path.unlink()
        elif path.name not in (FRAME_DIRECTORY_NAME, DOWNLOAD_DIRECTORY_NAME):
            shutil.rmtree(path, ignore_errors=True)


def bundle_assets() -> FileContents:
    """Return the script and style sheets, bundled with Chart.js and KaTeX's fonts, and those libraries' licences."""
    bundle = BUILD_DIRECTORY / "bundle"
    shutil.rmtree(bundle, ignore_errors=True)
    options = ["--bundle", "--minify", "--log-level=warning", "--target=chrome111,firefox121,safari16.4"]
    options += ["--loader:.woff2=file", "--external:*.woff", "--external:*.ttf", "--asset-names=fonts/[name]"]
    entries = [ASSET_DIRECTORY / name for name in ("site.js", "site.css", "book.css")]
    subprocess.run([ROOT / "node_modules/.bin/esbuild", *entries, *options, f"--outdir={bundle}"], check=True)
    files = {path.relative_to(bundle).as_posix(): path for path in bundle.rglob("*.*")}
    files["icon.svg"] = ASSET_DIRECTORY / "icon.svg"
    for library in ("chart.js", "katex", "@kurkle/color"):
        [licence_path] = (ROOT / "node_modules" / library).glob("LICENSE*")
        files[f"licences/{Path(library).name}.txt"] = licence_path
    return {name: path.read_bytes() for name, path in files.items()}


def main() -> int:
    """Build the site, and with `--book` the PDF too. Return the exit status."""
    parser = argparse.ArgumentParser(description="Build the course as a static site, in the directory site.")
    parser.add_argument("--book", action="store_true", help=f"also print the lessons, as site/{PDF_NAME}")
    with_pdf = parser.parse_args().book
    try:
        build_site(with_pdf)
        if with_pdf:
            from vemlib.course.authoring.site.pdf import write_pdf

            page_count = write_pdf()
            print(f"Wrote {SITE_DIRECTORY / PDF_NAME}: {page_count} pages.")
    except ValueError as error:
        print(f"vemlib: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
