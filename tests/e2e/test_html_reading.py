"""Finding and reading things in the HTML report: instances, search, thin frames, narrow screens."""
import pytest

import browser
import support
import xag
from symbolizing import build_id, function
from test_html import convert, data_of, write


def play(scenario, *operands):
    browser.run_script(support.ROOT / "tests/web/reading.mjs", scenario, *operands, timeout=300)


def epoch_in(folder, source):
    """A library that is built from the source, and an epoch that has it."""
    library = folder / "libmain.so"
    support.run(["c++", "-g", "-shared", "-fPIC", write(folder / "a.cc", source), "-o", library])
    return library, xag.Epoch().module(2, library, bytes.fromhex(build_id(library))).thread()


@pytest.fixture
def templates(folder):
    library, epoch = epoch_in(folder, """\
struct Small {}; struct Huge {};
template <class T> void process(long) {}
int main() { process<Small>(0); process<Huge>(0); }
""")
    main = function(library, "main").start
    for symbol, times in ("_Z7processI5SmallEvl", 7), ("_Z7processI4HugeEvl", 93):
        epoch.sample(main, function(library, symbol).start, times=times)
    return convert(xag.save(folder, epoch.end().chunk(), name="templates.xag"))


@pytest.fixture
def wide(folder):
    """The last 30% are 3,000 equal frames, two of which call `needle`."""
    thin = "".join(f"app;thin{number}{';needle' * (number in (1500, 2500))} 1\n"
                   for number in range(3000))
    return convert(write(folder / "wide.folded",
                         "app;parse 4000\napp;walk 2000\napp;operator|| 1000\n" + thin))


@pytest.fixture
def phases(folder):
    """In one second, a thread runs for the first 400 ms and another for the last 300."""
    epoch = xag.started().sample(0x10, times=400)
    epoch.thread(2, "late", tid=101, time_us=700_000).sample(0x20, times=299)
    return convert(xag.save(folder, epoch.end().chunk(), name="phases.xag"))


@pytest.fixture
def compared(folder):
    scope = "std::__detail::_Executor<char const*, std::allocator<char>>::_Search_State::_M_"
    steady = "".join(f"app;{scope}caller{number}{rest}\n"
                     for number in (1, 2, 3) for rest in (";leaf 2000", " 1"))
    before = write(folder / "before.folded", steady + "app;slower 2997\napp;gone 1000\n")
    after = write(folder / "after.folded", steady + "app;slower 3997\n")
    support.xagent("diff", "-o", folder / "diff.html", before, after)
    return folder / "diff.html"


@pytest.mark.parametrize("name", ["FIREFOX", pytest.param("CHROMIUM", marks=pytest.mark.soak)])
def test_html_lists_and_finds_instances(name, monkeypatch, templates):
    monkeypatch.setattr(browser, "chosen", name)
    play("instances", templates)


@browser.each
def test_html_leads_to_matches_and_follows_ranges(wide, phases):
    play("finding", wide, phases)


@pytest.mark.soak
@browser.each
def test_html_comparison_keeps_names_legible_and_finds_what_went(compared):
    play("comparison", compared)


@pytest.mark.soak
def test_html_shows_the_figures_of_a_tapped_frame_on_a_phone(wide):
    """In Chromium alone, as the driver sends Firefox no taps."""
    play("phone", wide)


@pytest.mark.soak
@browser.each
def test_html_keeps_the_file_name_above_hot_lines(folder):
    library, epoch = epoch_in(folder, "volatile int v;\nint main() {\n" + "v = 1;\n" * 27 + "}\n")
    main = function(library, "main")
    for offset in range(main.size):
        epoch.sample(main.start + offset, times=50 if offset == main.size - 1 else 1)
    play("hotLines", convert(xag.save(folder, epoch.end().chunk())))


@pytest.mark.soak
@browser.each
def test_html_that_is_cut_off_says_so(folder):
    page = convert(write(folder / "a.folded", "app;main 1\n")).read_bytes()
    parts = b"color-scheme", b"</script>\n<script type=\"module", b"class FlameView"
    play("cutOff", *(write(folder / f"{number}.html", page[:page.index(part) - 5])
                     for number, part in enumerate(parts)))


def test_html_shortens_names_to_what_tells_them_apart():
    play("fitting")


def test_html_puts_waits_under_the_name_of_their_lock(folder):
    source = write(folder / "wait.c", """\
#include <pthread.h>
#include <unistd.h>
pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static void *waiter(void *unused) {
    pthread_mutex_lock(&cache_lock);
    pthread_mutex_unlock(&cache_lock);
    return unused;
}
int main(void) {
    pthread_t thread;
    pthread_mutex_lock(&cache_lock);
    pthread_create(&thread, NULL, waiter, NULL);
    while (__atomic_load_n(&cache_lock.__data.__lock, __ATOMIC_RELAXED) != 2) usleep(1000);
    usleep(100000);
    pthread_mutex_unlock(&cache_lock);
    pthread_join(thread, NULL);
}
""")
    support.run(["cc", "-g", "-pthread", source, "-o", folder / "wait"])
    recording = folder / "wait.xag"
    support.run([support.stage() / "xagent", "record", "-e", "lock", "-o", recording, "--",
                 folder / "wait"])
    data = data_of(convert(recording))
    tops = {data["functions"][data["siteFunctions"][site]]["name"] for node, (site, distance)
            in enumerate(zip(data["nodeSites"], data["nodeParentDistances"])) if node == distance}
    assert tops == {"all", "cache_lock"}
