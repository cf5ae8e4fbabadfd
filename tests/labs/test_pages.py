"""The report and the live page, in a browser."""
import contextlib
import http.client
import json
import pathlib
import re
import subprocess
import urllib.parse

import pytest
import yaml
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

import harness
import live
from browser import Page

MARKUP = "</title></script><img src=x onerror=alert(1)><!--<script>&amp;"
VICTIM = harness.ROOT / "netns-lab/04-victim/lab.yaml"
DEADLOCK = harness.ROOT / "netns-lab/08-deadlock/lab.yaml"
ECMP = harness.ROOT / "netns-lab/09-ecmp/lab.yaml"
RAIL = harness.ROOT / "netns-lab/10-rail/lab.yaml"
INCAST = {"topology": {"kind": "star", "hosts": 4},
          "traffic": [{"from": "h1..h3", "to": "h4", "size": "600KB"}]}
THREE = {"name": MARKUP, "description": MARKUP, "topology": {"kind": "star", "hosts": 3}}


def report(directory, lab, *settings, width=1500, **options):
    harness.run(lab, *settings, args=("-o", directory, "--explore"), **options)
    return Page((directory / "report.html").as_uri(), width=width)


def comparison(directory, lab, runs, width=1500):
    """`runs` gives the settings of each, by its name."""
    for name, settings in runs.items():
        report(directory / name, lab, *settings)
    harness.rocelab("report", *(directory / name for name in runs), cwd=directory)
    return Page((directory / "comparison.html").as_uri(), width=width)


def saved(directory, name="result"):
    return json.loads((directory / f"{name}.json").read_text())


def quantity(text):
    """In seconds, bytes or bits."""
    number, prefix = re.fullmatch(r"([\d.]+) ([nµmKMGT]?)[sBb](?:/s)?", text).groups()
    return float(number) * 1000.0 ** (["n", "µ", "m", "", "K", "M", "G", "T"].index(prefix) - 3)


def drag(page, plot, pixels, shift=False):
    chart = page.find(f"[data-plot={plot}] .frame")
    page.script("arguments[0].scrollIntoView({block: 'center'})", chart)
    actions = ActionChains(page.driver, duration=0)
    if shift:
        actions.key_down(Keys.SHIFT)
    actions.click_and_hold(chart).move_by_offset(pixels, 0).release().key_up(Keys.SHIFT).perform()
    page.driver.execute_async_script("requestAnimationFrame(arguments[0])")
    return chart


def time_axes(page):
    return page.script("""return [...document.querySelectorAll(".frame:not([hidden])")].map(frame =>
        [...frame.querySelectorAll(".dygraph-axis-label-x")].map(label => label.textContent))""")


def colour(page, port):
    value = page.find(f"[data-port={port}]").value_of_css_property("color")
    red, _, blue = map(float, value[value.index("(") + 1:-1].split(",")[:3])
    return "red" if red > blue + 60 else "blue" if blue > red + 60 else "grey"


def test_a_report_pictures_the_victim_and_zooms_as_one(tmp_path):
    with report(tmp_path, VICTIM) as page:
        assert page.texts(".topology .note") == ["root: right-p6"]
        assert page.texts(".topology .victim text:first-of-type") == ["h2", "h7"]
        assert [colour(page, port) for port in ("right-p6", "left-p3", "h7-p1")] == [
            "blue", "red", "grey"]
        assert "h2 to h7 is a victim" in page.texts("[data-kind=victim]")[0]
        assert "left-p3" in page.texts("[data-plot=pauses] .dygraph-axis-label-y")

        whole = time_axes(page)
        chart = drag(page, "queues", 150)
        zoomed = time_axes(page)
        assert len(zoomed) == 5 and all(axis == zoomed[0] != whole[0] for axis in zoomed)
        ActionChains(page.driver).move_to_element(chart).perform()
        assert all(text.endswith("KB") for text in page.texts("[data-plot=queues] .chip b"))
        page.find(".timeline .bar button").click()
        assert time_axes(page) == whole


def test_every_panel_draws_and_markup_stays_text(tmp_path):
    lab = {**THREE, "switch": {"buffer": {"size": "2MiB"}, "ecn": {"kmin": "300KB"}},
           "traffic": [{"name": MARKUP, "from": "h1..h2", "to": "h3", "size": "3MB"}]}
    with report(tmp_path, lab) as page:
        for plot in "queues", "ingress", "pauses", "signals", "rates", "allowed", "alpha":
            assert page.inked_pixels(plot) > 100, plot
        assert not page.driver.find_element("css selector", "[data-plot=window]").is_displayed()
        assert page.texts("[data-plot=queues] .guide") == ["Kmin300 KB", "Kmax1.6 MB"]
        assert page.texts("h1") == [MARKUP] and page.driver.title == f"{MARKUP} - rocelab"
        assert MARKUP in page.texts("td") and MARKUP in page.texts("header p")
        assert not page.texts("img")


def test_each_controller_is_named_beside_what_it_sets(tmp_path):
    lab = {**THREE, "traffic": [{"from": "h1..h2", "to": "h3", "size": "3MB"}],
           "nic": {"congestion_control": "hpcc"}}
    with report(tmp_path, lab) as page:
        for plot in "allowed", "window":
            assert page.inked_pixels(plot) > 100, plot
            assert "h1→h3 (HPCC)" in page.texts(f"[data-plot={plot}]")[0]
        assert not page.driver.find_element("css selector", "[data-plot=alpha]").is_displayed()


def test_runs_stand_side_by_side_with_what_differs(tmp_path):
    report(tmp_path / "<b>off", VICTIM, "traffic.0.duration=300us", "traffic.1.duration=300us")
    report(tmp_path / "on", tmp_path / "<b>off/lab.yaml", "switch.ecn=on")
    harness.rocelab("report", "<b>off", "on", cwd=tmp_path)
    with Page((tmp_path / "comparison.html").as_uri()) as page:
        assert page.texts(".labels h3") == ["<b>off", "on"]
        assert page.texts("tr.setting td") == ["switch.ecn", "off", "on"]
        assert len(page.texts(".topology")) == len(page.texts(".curve")) == 2
        left, right = (page.texts(f"[data-plot=queues]:nth-child({n}) .dygraph-axis-label")
                       for n in (1, 2))
        assert left == right != []


@pytest.mark.parametrize("servers, labels", [(4, "[data-node] rect"), (32, ".column")])
def test_planes_and_shared_nics_do_not_overprint(tmp_path, servers, labels):
    topology = {"kind": "rail", "servers": servers, "gpus_per_server": 4, "nics_per_server": 2,
                "servers_per_leaf": 2, "spines": 1, "servers_per_pod": 2, "cores": 1, "planes": 2,
                "storage_hosts": 2}
    traffic = [{"from": "h1..h8", "to": "storage", "size": "100KB"}]
    with report(tmp_path, {"topology": topology, "traffic": traffic}) as page:
        assert page.texts(f".topology {labels}") and not page.overlaps(f".topology {labels}")


def test_a_thousand_hosts_become_a_map(tmp_path):
    traffic = "traffic=[{pattern: permutation, size: 16KB}, {from: h1..h32, to: h999, size: 64KB}]"
    with report(tmp_path, harness.EXAMPLES / "rail-1024.yaml", traffic) as page:
        assert len(page.texts(".topology .cell")) == 3 * 2 * 1024
        assert len(page.texts("[data-plot=rates] button.chip")) == 8
        assert "Uplink balance" in page.texts("h2")
    assert (tmp_path / "report.html").stat().st_size < 4e6


@pytest.mark.parametrize("lab, status", [
    (THREE, 0),
    ({"topology": {"kind": "fat-tree", "k": 4},
      "traffic": [{"collective": "all-reduce", "size": "64KiB"}]}, 0)],
    ids=["idle", "collective"])
def test_unusual_runs_draw_too(tmp_path, lab, status):
    with report(tmp_path, lab, status=status) as page:
        assert {"The fabric", "Findings", "Over time"} <= set(page.texts("h2"))
        assert "NaN" not in page.script("return document.querySelector('main').outerHTML")


@pytest.mark.parametrize("width", [1500, 640])
def test_a_deadlock_is_drawn_as_a_loop(tmp_path, width):
    with report(tmp_path, DEADLOCK, status=None, width=width) as page:
        cycle = saved(tmp_path)["deadlock"]["cycle"]
        assert page.texts(".ring text")[1:] == cycle and len(page.texts(".ring .arrow")) == 3
        assert len(page.texts(".topology .arrow")) == 3 and len(page.texts(".topology .loop")) == 6
        (words,) = page.texts("[data-kind=deadlock]")
        assert words.count(cycle[0]) >= 2, "the chain must close"
        assert not page.overlaps(".topology .note, .ring text") and not page.layout_faults()


def test_notes_on_neighbouring_ports_do_not_overprint_and_any_kind_is_drawn(tmp_path):
    report(tmp_path, ECMP, "traffic.0.size=100KB")
    findings = [{"kind": "root_congestion", "port": f"leaf1-p{n}", "text": "."} for n in (5, 6, 7)]
    findings.append({"kind": "yet_unknown", "from": "h1", "to": "h5", "text": "It took 3 us."})
    (tmp_path / "recording.json").write_text(
        json.dumps({**saved(tmp_path, "recording"), "findings": findings}))
    harness.rocelab("report", tmp_path)
    with Page((tmp_path / "report.html").as_uri()) as page:
        assert len(page.texts(".topology .note")) == 3
        assert not page.overlaps(".topology .note, .topology .root")
        assert page.texts("[data-kind=yet_unknown] > *") == ["Yet unknown", "It took 3 µs."]
        assert not page.texts(".victim")


def test_the_ecmp_lesson_charts_every_uplink(tmp_path):
    with report(tmp_path, ECMP) as page:
        uplinks = {port["name"]: port["utilisation"] for port in saved(tmp_path)["ports"]
                   if port["uplink"]}
        assert set(page.texts("[data-plot=uplinks] .dygraph-axis-label-y")) == set(uplinks)
        assert page.inked_pixels("uplinks") > 10000
    recording = saved(tmp_path, "recording")
    assert {series["port"]: sum(series["values"]["busy_ns"]) / recording["duration_ns"]
            for series in recording["series"]["uplinks"]["list"]} == pytest.approx(uplinks, abs=.01)


@pytest.mark.parametrize("width", [1500, 640])
def test_each_job_has_its_time_and_busbw(tmp_path, width):
    with report(tmp_path, RAIL, "traffic.3.size=2MiB", "traffic.3.start=100us",
                width=width) as page:
        jobs = saved(tmp_path)["jobs"]
        assert [(row[0], quantity(row[1]), quantity(row[2])) for row in page.rows("tr.job")] == [
            (job["name"], pytest.approx(job["jct_ns"] / 1e9, 0.006),
             pytest.approx(job["busbw_bytes_per_s"], 0.006)) for job in jobs]
        bars = [bar.rect for bar in page.driver.find_elements("css selector", ".jobs rect.bar")]
        assert [bar["width"] / bars[0]["width"] for bar in bars] == pytest.approx(
            [job["jct_ns"] / jobs[0]["jct_ns"] for job in jobs], 0.02)
        assert bars[3]["x"] > bars[0]["x"] and not page.texts(".pill.bad")
        assert not page.layout_faults()


def test_a_step_is_drawn_as_a_timeline(tmp_path):
    with report(tmp_path, harness.ROOT / "netns-lab/13-training/lab.yaml",
                "traffic.0.parallel.pipeline=2", "expect=null") as page:
        job, = saved(tmp_path)["jobs"]
        assert {row[0]: quantity(row[1]) for row in page.rows("tr.parallelism")} == {
            name: pytest.approx(kind["exposed_ns"] / 1e9, 0.006)
            for name, kind in job["parallelism"].items() if kind["calls"]}
        first, second = (band.rect for band in
                         page.driver.find_elements("css selector", ".step path.forward"))
        assert first["y"] < second["y"] and first["width"] > 400
        assert "an input, not a prediction" in page.texts(".verdict")[0]
        assert not page.layout_faults()


def test_a_link_that_fails_is_marked_as_that(tmp_path):
    events = [{"at": "20us", "for": "30us", "link": "h1..h2", "state": "down"},
              {"at": "70us", "set": {"switch.ecn.kmin": "9KB", "switch.ecn.kmax": "90KB"}}]
    with report(tmp_path, {**INCAST, "events": events}, "nic.timeout=200us") as page:
        marks = page.script("return milestones({events: arguments[0]})",
                            saved(tmp_path, "recording")["events"])
    assert [(mark["ns"], mark["label"]) for mark in marks] == [
        (20_000, "link down"), (50_000, "link up"), (70_000, "settings change")]


def test_a_run_cut_short_is_not_green(tmp_path):
    with report(tmp_path, RAIL, "traffic.0.size=64KiB", "duration=50us") as page:
        assert page.texts(".pill.bad") == ["Stopped at its duration, 3 jobs unfinished"]
        assert [row[1] for row in page.rows("tr.job.bad")] == ["unfinished"] * 3
        assert len(page.texts(".jobs .unfinished")) == 3
        assert not any("Longest job" in tile or "busbw" in tile for tile in page.texts(".tile"))


def test_a_recording_without_the_later_keys_opens_whole(tmp_path):
    """Release 0.1.0 saved no `overall`, and no series of uplinks."""
    with report(tmp_path, RAIL, "duration=20us", "traffic.0.size=4KiB") as page:
        shown = page.texts(".tile, .pill, tr.job")
    recording = saved(tmp_path, "recording")
    del recording["overall"], recording["series"]["uplinks"]
    (tmp_path / "recording.json").write_text(json.dumps(recording))
    harness.rocelab("report", tmp_path)
    with Page((tmp_path / "report.html").as_uri()) as page:
        assert page.texts(".tile, .pill, tr.job") == shown
        assert "Uplink load" not in page.texts(".plot:not([hidden]) h3")


def test_xoff_is_read_in_the_time_shown_and_panning_stays_in_the_run(tmp_path):
    """Two ports that fill a pool of 900 KB under alpha 1 bring the threshold down to a third."""
    def xoff_range():
        ends = page.texts("[data-plot=ingress] .guide b")[0].split(" to ")
        return [quantity(end) for end in ends]

    with report(tmp_path, THREE, "switch={ecn: off, buffer: {pool: 900KB, alpha: 1, reserved: 0}}",
                "traffic=[{from: h1..h2, to: h3, size: 2MB}]") as page:
        assert xoff_range() == pytest.approx([300e3, 900e3], 0.02)
        drag(page, "ingress", 60)
        page.script("document.querySelector('[data-plot=ingress] .frame').onmouseleave()")
        least, most = xoff_range()
        assert least == pytest.approx(300e3, 0.02) and most < 400e3, "the pool stays nearly full"
        page.find(".timeline .bar button").click()
        drag(page, "ingress", -300)
        before = time_axes(page)[0]
        for _ in range(4):
            drag(page, "ingress", 600, shift=True)
        assert time_axes(page)[0][0] == "0" != before[0]


@pytest.mark.parametrize("count, width", [(2, 640), (6, 1280), (6, 640)])
def test_a_comparison_fits_its_window(tmp_path, count, width):
    runs = {f"kmin-{kb}KB": [f"switch.ecn.kmin={kb}KB", "switch.buffer.static=200KB"]
            for kb in (20, 50, 100, 200, 400, 800)[:count]}
    with comparison(tmp_path, INCAST, runs, width) as page:
        assert not page.layout_faults()
        assert page.texts("[data-plot=queues] h4") == list(runs)
        assert page.find("[data-plot=queues] h4").is_displayed()
        assert page.find("[data-plot=queues] .frame").rect["width"] > 350
        whole = time_axes(page)
        assert all(len(labels) > 1 for labels in whole)
        drag(page, "rates", 80)
        assert time_axes(page) != whole
        assert page.script("""const button = document.querySelector(".timeline .bar button");
            const {x, y, width, bottom} = button.getBoundingClientRect();
            return [y + 2, bottom - 2].every(at =>
                document.elementFromPoint(x + width / 2, at) === button)""")
        page.find(".timeline .bar button").click()
        assert time_axes(page) == whole
        page.script("scrollTo(0, 0)")


def test_what_differs_gives_the_values_in_effect_and_every_key(tmp_path):
    many = [f"switch.priorities.{n}.{key}" for n in range(6) for key in ("weight=2", "strict=off")]
    runs = {"usual": [], "off": ["switch.ecn=off", "switch.buffer.static=50KB", "duration=60us"],
            "changed": ["switch.ecn.kmin=100KB", "nic.dcqcn.rpg_ai_rate=40Mbps", "link.delay=2us",
                        "traffic.0.qps=2", "switches.sw1.latency=300ns", "mtu=4096", *many]}
    with comparison(tmp_path, INCAST, runs) as page:
        rows = {row[0]: row[1:] for row in page.rows(".overview tbody tr")}
        assert [rows[key] for key in ("switch.ecn", "switch.ecn.kmin", "nic.dcqcn.rpg_ai_rate",
                                      "link.delay", "traffic.0.qps", "switches.sw1.latency",
                                      "mtu", "switch.priorities.5.weight")] == [
            ["on", "off", "on"], ["400KB", "off", "100KB"], ["5Mbps", "5Mbps", "40Mbps"],
            ["1us", "1us", "2us"], ["1", "1", "2"], ["0ns", "0ns", "300ns"],
            ["1024", "1024", "4096"], ["1", "1", "2"]]
        assert quantity(rows["Goodput"][0]) == pytest.approx(
            saved(tmp_path / "usual")["traffic"][0]["goodput_bps"], 0.006)
        assert quantity(rows["Time paused, all ports"][1]) == pytest.approx(
            saved(tmp_path / "off")["totals"]["paused_ns"] / 1e9, 0.006)
        assert rows["Slowest flow"][1] == "unfinished"
        page.find(".overview button").click()
        assert len(page.texts("tr.setting:not([hidden])")) == 21


def test_a_comparison_of_rails_leaves_out_the_scale_up_switches(tmp_path):
    short = ["duration=20us", "traffic.0.size=4KiB"]
    with comparison(tmp_path, RAIL, {"on": short, "off": [*short, "switch.ecn=off"]}, 640) as page:
        assert page.rows("tr.setting") == [["switch.ecn", "on", "off"]]
        assert len(page.rows("tr.job")) == 8 and not page.layout_faults()


def test_a_sweep_never_ranks_unfinished_points_first_and_keeps_the_focus(tmp_path):
    lab = harness.write_lab(tmp_path, {**INCAST, "traffic": [
        {"from": "h1", "to": "h2", "size": "4KB"}, {"from": "h3", "to": "h4", "size": "1MB"}]})
    table = harness.rocelab("sweep", lab, "--vary", "duration=20us,1ms", "--vary",
                            "mtu=1024,4096", "-o", tmp_path / "out").stdout
    assert [line.split()[2] for line in table.splitlines() if "20us" in line] == ["unfinished"] * 2
    assert [point["over_seeds"]["fct_p99_ns"] is None
            for point in saved(tmp_path / "out", "sweep")["points"]] == [True, True, False, False]
    with Page((tmp_path / "out/sweep.html").as_uri(), width=640) as page:
        *others, figure, order = page.driver.find_elements(
            "css selector", ":not([hidden]) > select")
        for menu in *others, figure, order:
            menu.send_keys(Keys.DOWN if menu != others[0] else Keys.UP)
            assert page.driver.switch_to.active_element == menu
        for name in "p99 FCT", "Fabric time", "Peak queue":
            Select(figure).select_by_visible_text(name)
            assert [row[0] for row in page.rows(".spread tbody tr")] == ["1ms"] * 2 + ["20us"] * 2
        assert page.texts(".heat .unfinished") and not page.layout_faults()


class Watch:
    def __init__(self, process):
        self.process = process
        self.url = process.stdout.readline().strip()
        self.parts = urllib.parse.urlsplit(self.url)

    def send(self, body, path="/ask", method="POST", **headers):
        headers = {"Authorization": f"Bearer {self.parts.fragment}", **headers}
        with contextlib.closing(http.client.HTTPConnection(self.parts.netloc, timeout=60)) as link:
            link.request(method, path, body and json.dumps(body),
                         {name: value for name, value in headers.items() if value})
            response = link.getresponse()
            return response.status, response.read().decode()

    def page(self, width=1500):
        return Page(self.url, home=f"http://{self.parts.netloc}/", width=width)

    def samples(self):
        return json.loads(self.send({"request": "samples"})[1])["reply"]

    def peak(self, kind, column):
        return max((value or 0 for series in self.samples()["series"][kind]["list"]
                    for value in series["values"][column]), default=0)


@pytest.fixture
def watch(tmp_path, request):
    lab = getattr(request, "param", THREE)
    path = lab if isinstance(lab, pathlib.Path) else harness.write_lab(tmp_path, lab)
    harness.rocelab("up", path)
    with subprocess.Popen([harness.BINARY, "watch"], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Watch(process)
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.mark.root
def test_controls_change_the_running_fabric(watch):
    def setting_becomes(name, value):
        page.until(lambda: watch.samples()["settings"][name] == value)

    with watch.page() as page:
        assert page.find("h1").text == MARKUP and not page.texts("img")
        assert watch.parts.fragment not in page.driver.current_url

        # Two senders of 2 MB leave 2 MB waiting, which is far below the usual XOFF threshold.
        page.find("#ecn").click()
        setting_becomes("ecn", False)
        page.find("#burst").click()
        page.until(lambda: watch.peak("queues", "peak_bytes") > 2e6)
        assert watch.samples()["dilation"] == 10000
        assert watch.peak("fabric", "marked_packets") == watch.peak("fabric", "pause_frames") == 0

        page.find("#alpha").send_keys(Keys.HOME)
        setting_becomes("alpha", 1 / 512)
        page.find("#burst").click()
        page.until(lambda: watch.peak("fabric", "pause_frames"))
        page.until(lambda: "h1-p1" in page.texts("[data-plot=pauses] .dygraph-axis-label-y"))

        page.until(lambda: not page.find("#kmin_bytes").is_enabled())
        page.find("#ecn").click()
        page.until(page.find("#kmin_bytes").is_enabled)
        page.find("#kmin_bytes").send_keys(Keys.HOME)
        setting_becomes("kmin_bytes", 5000)
        page.find("#burst").click()
        page.until(lambda: watch.peak("fabric", "marked_packets"))
        page.until(lambda: "Kmin5 KB" in "".join(page.texts("[data-plot=queues] .guide")))

        page.find("#dcqcn").click()
        setting_becomes("dcqcn", False)
        Select(page.find("#balancing")).select_by_value("spray")
        setting_becomes("balancing", 3)

        page.find("#pause").click()
        page.until(lambda: page.texts("#pause") == ["Resume"])
        stopped_ns = watch.samples()["now_ns"]
        page.find("#size").send_keys("<b>")
        page.find("#burst").click()
        assert "2MB<b>" in page.until(lambda: page.find("#message").text)
        assert watch.samples()["now_ns"] == stopped_ns
        page.find("#pause").click()
        page.until(lambda: watch.samples()["now_ns"] > stopped_ns)


@pytest.mark.root
def test_the_page_follows_a_lab_down_and_a_new_one_up(watch, tmp_path):
    with watch.page(width=640) as page:
        page.until(lambda: page.texts("header .pill") == ["Live"])
        name = watch.samples()["name"]
        harness.rocelab("down")
        page.until(lambda: page.texts("header .pill.bad") == ["No lab answers"])
        assert page.find("#trouble").text and not page.find("#burst").is_enabled()
        page.photograph("-down")

        harness.rocelab("up", harness.write_lab(tmp_path, {
            "name": name, "topology": {"kind": "star", "hosts": 14}}))
        page.until(lambda: page.texts("header .pill") == ["Live"])
        assert len(page.texts(".topology .host")) == 14 and len(page.texts("h1")) == 1
        assert not page.find("#replay").is_displayed()
        assert page.find("#burst").rect["y"] < 1000, "the controls are on the first screen"

        page.script("arguments[0].onmouseenter()", page.find("[data-port=h1-p1]"))
        assert page.texts(".readout") == ["h1-p1 to sw1: 0% busy, 0% paused"]
        watch.send({"request": "play", "entry": "{name: ring, pattern: shift, size: 50MB}",
                    "dilation": 100000})
        page.until(lambda: re.search(r": (9\d|100)", page.texts(".readout")[0]))
        page.until(lambda: page.texts("[data-plot=rates] .cut") == [
            "Only the top 10 are kept; there are more."])
        assert page.texts("#running") == ["Running: ring"] and not page.layout_faults()


@pytest.mark.root
@pytest.mark.parametrize("watch", [ECMP], indirect=True, ids=["ecmp"])
def test_the_ecmp_lesson_can_be_replayed(watch):
    with watch.page() as page:
        page.until(lambda: page.texts("#running") == ["No workload is running."])
        page.find("#size").send_keys("x")
        page.find("#burst").click()
        page.until(lambda: page.find("#message").text)
        assert watch.samples()["dilation"] == 1

        ActionChains(page.driver).double_click(page.find("#replay")).perform()
        page.until(lambda: page.texts("#running") == ["Running: shift"])
        page.until(lambda: page.inked_pixels("uplinks") > 1500)
        assert len(page.texts("[data-plot=uplinks] .dygraph-axis-label-y")) == 8
        assert watch.samples()["dilation"] == 10000
        own, replayed = live.ask("traffic", "list")["traffic"]
        assert (replayed["name"], replayed["bytes"]) == (own["name"], own["bytes"])


@pytest.mark.root
@pytest.mark.parametrize("watch", [{**THREE, "switch": {
    "buffer": {"static": "100KB"}, "ecn": {"kmin": "150KB", "kmax": "170KB"}}}],
    indirect=True, ids=["static"])
def test_every_control_can_be_put_back_and_moves_no_other(watch):
    def settings():
        return watch.samples()["settings"]

    def move(name, keys):
        before = settings()[name]
        page.find(f"#{name}").send_keys(keys)
        page.until(lambda: settings()[name] != before)

    own = settings()
    with watch.page() as page:
        page.until(lambda: page.texts("header .pill") == ["Live"])
        page.find("#kmin_bytes").send_keys(Keys.END)
        assert "kmax" in page.until(lambda: page.find("#message").text)
        assert settings() == own
        page.until(lambda: "150 KB" in page.texts(".slider b"))
        for name in ("kmax_bytes", "pmax", "alpha", "headroom_bytes", "increase_bps",
                     "increase_period_ns"):
            move(name, Keys.RIGHT)
            move(name, Keys.LEFT)
            assert {**settings(), "written": 0} == {**own, "written": 0}, name
        move("ecn", " ")
        page.until(lambda: not page.find("#kmin_bytes").is_enabled())
        move("ecn", " ")
        assert settings()["kmin_bytes"] == 150000
    saved_switch = yaml.safe_load(harness.rocelab("save").stdout)["switch"]
    assert saved_switch["buffer"] == {"static": "100KB"}


@pytest.mark.root
@pytest.mark.parametrize("watch", [{**THREE, "traffic": [
    {"name": "second", "from": "h2", "to": "h3", "size": "100KB", "after": ["first"]},
    {"name": "first", "from": "h1", "to": "h2", "size": "100KB"}]}], indirect=True, ids=["after"])
def test_a_replay_waits_for_its_own_entries(watch):
    harness.wait_for(lambda: not watch.samples()["running"]["count"])
    watch.send({"request": "play"})
    harness.wait_for(lambda: not watch.samples()["running"]["count"])
    replayed = live.ask("traffic", "list")["traffic"][2:]
    assert (live.row(replayed, name="second")["start_ns"]
            == live.row(replayed, name="first")["end_ns"])


@pytest.mark.root
def test_only_its_own_page_can_change_the_lab(watch):
    change = {"request": "set", "assignments": ["switch.ecn=off"]}
    for headers in [{"Authorization": None}, {"Authorization": "Bearer " + "0" * 32},
                    {"Origin": "http://site.example"}, {"Origin": "http://127.0.0.1:1"},
                    {"Origin": "null"}, {"Host": "127.0.0.1.site.example"}]:
        assert watch.send(change, **headers)[0] == 403, headers
    assert watch.send(change, method="GET")[0] == 404
    assert watch.send({"request": "status"})[0] == watch.send([1])[0] == 400
    assert watch.samples()["settings"]["ecn"]
    assert watch.send(change, Origin=f"http://{watch.parts.netloc}")[0] == 200
    assert not watch.samples()["settings"]["ecn"]

    status, page = watch.send(None, "/", "GET", Authorization=None)
    assert status == 200 and watch.parts.fragment not in page and "onerror" not in page
    process = pathlib.Path(f"/proc/{watch.process.pid}")
    assert watch.parts.fragment not in (process / "cmdline").read_text()
    listening = subprocess.check_output(["ss", "-Hltn", f"sport = {watch.parts.port}"], text=True)
    assert [line.split()[3] for line in listening.splitlines()] == [watch.parts.netloc]
    assert "cannot listen" in harness.rocelab("watch", "--port", watch.parts.port, status=1).stderr


def test_watch_needs_a_lab_and_a_real_port():
    assert "not a TCP port" in harness.rocelab("watch", "--port", "70000", status=2).stderr
    assert harness.rocelab("watch", status=None).returncode != 0


@pytest.mark.root
def test_programs_show_their_output_as_text(tmp_path):
    lab = {**THREE, "hosts": {"h1": {"kind": "linux"}}, "programs": [
        {"name": "greet", "host": "h1", "run": f"echo '{MARKUP}'; exit 4"},
        {"name": "later", "host": "h1", "run": "true", "after": "greet"}]}
    with report(tmp_path, lab, engine="kernel", status=1) as page:
        assert page.texts(".program .pill") == ["failed with status 4", "not started"]
        assert page.texts(".program pre")[0].splitlines()[1] == MARKUP


@pytest.mark.root
def test_programs_show_the_dilation_that_converts_their_rates(tmp_path):
    # No machine moves 100 Gb/s at half of real time.
    lab = {**THREE, "hosts": {"h1": {"kind": "linux"}}, "dilation": 2,
           "traffic": [{"from": "h3", "to": "h2", "during": "nap"}],
           "programs": [{"name": "nap", "host": "h1", "run": "sleep 0.3"}]}
    with report(tmp_path, lab, engine="kernel") as page:
        captions = " ".join(page.texts(".caption"))
    nap, = json.loads(next(tmp_path.rglob("result.json")).read_text())["programs"]
    assert "The lab's dilation was 2:" in captions
    assert float(re.search(r"of its own: ([\d.]+)", captions)[1]) == pytest.approx(
        nap["wall_ns"] / (nap["end_ns"] - nap["start_ns"]), rel=0.05)


def test_a_fast_sweep_says_so(tmp_path):
    lab = harness.write_lab(tmp_path, INCAST)
    harness.rocelab("sweep", lab, "--vary", "mtu=1024,4096", "--fast", "-o", tmp_path / "out")
    with Page((tmp_path / "out/sweep.html").as_uri(), width=640) as page:
        assert "Run with --fast" in page.texts(".caption")[0]


def test_a_fast_run_says_what_it_skipped(tmp_path):
    lab = {**THREE, "traffic": [{"from": "h1", "to": "h2", "size": "1GB"}]}
    harness.run(lab, args=("-o", tmp_path, "--fast"))
    with Page((tmp_path / "report.html").as_uri(), width=1500) as page:
        assert "of the payload was not played" in page.texts("header .caption")[-1]
