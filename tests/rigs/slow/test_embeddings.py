"""Search by meaning, with the real model."""

from support import RIGS, Sandbox

FILES = {
    "net.py": 'def again(call):\n    """Retries after a failure, and waits longer each time."""\n',
    "shop.py": 'def price(item):\n    """Adds tax to the cost."""\n',
}
QUESTION = "Is there exponential backoff?"


def test_a_passage_is_found_that_shares_no_word_with_the_question(tmp_path):
    sandbox = Sandbox(tmp_path, files=FILES)
    by_words = sandbox.run("sidelong", "ask", QUESTION).stdout
    assert "--download" in by_words and "net.py" not in by_words
    sandbox.configure(f"embedding_model = '{RIGS / 'minilm'}'")
    assert "and meaning" in sandbox.run("sidelong", "index").stdout
    by_meaning = sandbox.run("sidelong", "ask", QUESTION).stdout
    assert by_meaning.index("net.py") < by_meaning.index("shop.py")


def test_without_a_network_search_still_works_and_says_how(tmp_path):
    sandbox = Sandbox(tmp_path, files=FILES)
    done = sandbox.run("sidelong", "index", "--download", env={"HF_ENDPOINT": "http://127.0.0.1:9"})
    assert "not downloaded" in done.stderr and "(BM25) alone" in done.stdout
