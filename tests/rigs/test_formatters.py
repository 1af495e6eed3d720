"""Real formatters over a reviewed branch: nothing is sent again, and no finding moves."""

import subprocess

import pytest
from restyling import restyle
from support import RIGS, Sandbox

PYTHON = """import os

LIMIT = 10


def load(name, default):
    '''Reads one setting.'''
    value = os.environ.get('APP_' + name, default)
    return value
"""
PYTHON_ADDED = """

def check(user, group):
    record('the same message as below', user.name, group.name)
    assert user.is_active and group.is_open and user.age > LIMIT, 'not allowed'
    record('the same message as below', user.name, group.name)
    return f"{user['name']} is in {group.name}"


register('check', check, description='Checks one user against one group')
"""
SCRIPT = """import { app } from './app';

export function load(name: string): string {
  return process.env['APP_' + name] ?? '';
}
"""
SCRIPT_ADDED = """
export const Row = ({ user }: Props) => {
  const names = user.groups.map((group) => group.name).join(', and also ');
  [user, names].forEach((value) => record(`saw ${describe(value, 'long')}`));
  return <p className="row">Hello <b>{user.name}</b> of {names}, and welcome back</p>;
};

app.use('/private', requireLogin({ redirect: '/login', remember: true }));
"""
RUST = """fn load(name: &str) -> Option<String> {
    std::env::var(name).ok()
}
"""
RUST_ADDED = """
fn check(user: &User, groups: &[Group]) -> Result<usize, Error> {
    let open = groups.iter().filter(|group| group.is_open && group.admits(user)).count();
    match open {
        0 => return Err(Error::new("no group is open to this user", user.id)),
        _ => record("some groups are open to this user", user.id, open),
    }
    Ok(open)
}
"""


def ruff():
    style = ["--line-length=50", "--config", "format.indent-style='tab'"]
    return [RIGS / "python/bin/ruff", "format", "--no-cache", *style]


def prettier():
    program = RIGS / "prettier/node_modules/prettier/bin/prettier.cjs"
    style = ["--no-semi", "--use-tabs", "--print-width=50", "--arrow-parens=avoid"]
    return [RIGS / "lint/bin/node", program, "--write", *style]


def rustfmt():
    root = subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip()
    return [f"{root}/bin/rustfmt", "--edition=2021", "--config=max_width=60,hard_tabs=true"]


@pytest.mark.parametrize(
    ("path", "base", "added", "formatter"),
    [
        ("app.py", PYTHON, PYTHON_ADDED, ruff),
        ("app.tsx", SCRIPT, SCRIPT_ADDED, prettier),
        ("app.rs", RUST, RUST_ADDED, rustfmt),
    ],
    ids=["ruff", "prettier", "rustfmt"],
)
def test_a_formatter_costs_nothing_and_moves_no_finding(tmp_path, path, base, added, formatter):
    sandbox = Sandbox(tmp_path, files={path: base})
    sandbox.write(path, base + added)
    counts = restyle(sandbox, formatter(), [path])
    assert counts.files_restyled == 1 and counts.findings == counts.units > 0
    assert (counts.sent_again, counts.moved, counts.lost) == (0, 0, 0)
