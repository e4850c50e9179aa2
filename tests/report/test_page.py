"""The fleet page with 5,000 pins, in a real browser."""

from datetime import timedelta

import pytest

from tests.lab.plans import NOW
from updatebot.model.results import PinSummary, RepositoryReport, Result, Row
from updatebot.model.reviews import Gist
from updatebot.report.overview import Overview
from updatebot.report.page import page

ENVIRONMENTS = ["dev", "prod", "staging"]
LONG = "a-name-that-goes-on-" * 6


def summary(repository, chart, environment, behind):
    status, lag = ("outdated", "minor") if behind else ("current", None)
    file = f"{LONG}/{environment}/{chart}.yaml"
    registry = f"https://charts.invalid/{LONG}"
    row = Row(
        chart,
        registry,
        repository,
        environment,
        f"1.{20 - behind}.0",
        "1.20.0",
        behind,
        lag,
        status,
        None,
        None,
        file,
        1,
    )
    return PinSummary(file, file, chart, (), status, "", None, (row,))


def request(number, days, verdict="clear", **fields):
    created = NOW - timedelta(days=days)
    url = f"https://forge.invalid/{number}"
    return Result("unchanged", f"Update c{number}", number=number, url=url, verdict=verdict, created=created, **fields)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    reports = []
    for team in range(10):
        name = f"acme/team{team}"
        places = [(number, each) for number in range(125) for each in (*ENVIRONMENTS, f"edge{number % 40}")]
        pins = (summary(name, f"c{number}", each, number % 13 if each == "prod" else 0) for number, each in places)
        reports.append(RepositoryReport(name, pins=tuple(pins)))
    reports[0].results = [
        request(1, 30, "breaks", gist=Gist(finding=f"We set `{LONG}`.")),
        request(2, 9, blockers=("it is a draft",)),
        request(3, 1),
        request(4, 10),
        request(5, 2, complete=False, gist=Gist(unchecked="A Secret.")),
    ]
    path = tmp_path_factory.mktemp("page") / "page.html"
    path.write_text(page(Overview.of(reports, NOW)))
    return path.as_uri()


def names(browser, section):
    return [text.split(" https:")[0] for text in browser.shown(f"#{section} tbody th")]


def test_what_can_be_merged_comes_first_and_each_says_what_blocks_it(browser, url):
    browser.open(url)
    assert browser.shown("#requests tbody") == [
        "ready Update c4 acme/team0 10 days no findings",
        "ready Update c3 acme/team0 1 day no findings",
        "partly checked Update c5 acme/team0 2 days no findings, but not checked: A Secret.",
        "blocked Update c2 acme/team0 9 days no findings Blocked: it is a draft",
        f"breaks Update c1 acme/team0 30 days breaks: We set {LONG}.",
    ]
    assert browser.shown("#packages p .tag") == ["3850 current", "1150 outdated"]
    assert browser.shown("#packages thead th")[-3:] == ["prod", "staging", "35 others"]
    assert (browser.requested, browser.faults) == ([url], [])


def test_a_click_on_a_column_sorts_by_it_and_another_reverses_that(browser, url):
    browser.open(url)
    browser.click("#requests thead button", "Age")
    assert names(browser, "requests") == [f"Update c{number}" for number in (1, 4, 2, 5, 3)]
    browser.click("#packages thead button", "Package")
    assert names(browser, "packages")[:3] == ["c0", "c1", "c2"]
    browser.click("#packages thead button", "Package")
    assert names(browser, "packages")[:2] == ["c124", "c123"]
    browser.click("#packages thead button", "prod")
    assert "1.8.0 ×10 minor" in browser.shown("#packages tbody")[0]


def test_the_filter_narrows_a_package_to_the_uses_that_match(browser, url):
    browser.open(url)
    browser.type("c124 team3 prod")
    browser.click(".open")
    assert names(browser, "packages") == ["c124"]
    assert browser.shown(".chip") == ["1.13.0 ×10 minor"]
    assert browser.shown(".places li") == [f"acme/team3 prod · 1.13.0 · outdated {LONG}/prod/c124.yaml:1"]
    assert browser.evaluate("location.hash") == "#c124%20team3%20prod"


@pytest.mark.parametrize(("link", "expected"), [("#is:ready", 2), ("#team0%20draft", 1), ("#100%", 0)])
def test_a_link_carries_the_filter(browser, url, link, expected):
    browser.open(url + link)
    assert (len(names(browser, "requests")), browser.faults) == (expected, [])


def test_a_count_is_a_filter(browser, url):
    browser.open(url)
    browser.click("p .tag", "1 breaks")
    assert names(browser, "requests") == ["Update c1"]


def test_a_long_table_shows_its_rest_on_request(browser, url):
    browser.open(url)
    assert browser.shown("#packages .more") == ["100 of 125 shown. Show all"]
    browser.click("#packages .more button")
    assert len(names(browser, "packages")) == 125


def test_nothing_is_wider_than_a_phone(browser, url):
    browser.open(url, width=360)
    browser.click(".open")
    widths = "[document.documentElement, ...document.querySelectorAll('.scroll')].map((each) => each.scrollWidth)"
    assert max(browser.evaluate(widths)) == 360


@pytest.mark.parametrize(("scheme", "is_dark"), [("light", False), ("dark", True)])
def test_it_follows_the_colour_scheme(browser, url, scheme, is_dark):
    browser.open(url, scheme=scheme)
    red = browser.evaluate(r"Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0])")
    assert (red < 128) == is_dark
