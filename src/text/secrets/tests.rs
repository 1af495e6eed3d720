use proptest::prelude::*;

use super::*;

fn random(seed: u64, length: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..length).map(|_| rng.alphanumeric()).collect()
}

fn github() -> String {
    format!("gh{}_{}", 'p', random(1, 36))
}

fn private_key() -> (String, Vec<String>) {
    let mut body: Vec<String> = (0..6).map(|seed| random(seed, 64)).collect();
    body.push(random(9, 10) + "==");
    let armour = |word| format!("-----{word} RSA {} KEY-----", "PRIVATE");
    (format!("{}\n{}\n{}\n", armour("BEGIN"), body.join("\n"), armour("END")), body)
}

fn scan(text: &str) -> Vec<Secret> {
    super::scan(text, &assignments::scan(text))
}

fn reported(text: &str) -> Vec<&'static str> {
    scan(text).iter().filter(|secret| secret.well_known).map(|secret| secret.kind).collect()
}

#[test]
fn well_known_formats_are_reported_and_masked_in_any_wrapping() {
    let keys = [
        ("AWS access key", format!("AK{}{}", "IA", random(2, 16).to_uppercase())),
        ("GitHub token", github()),
        ("GitLab token", format!("gl{}-{}", "pat", random(3, 20))),
        ("Slack token", format!("xo{}-8302751946-{}", "xb", random(4, 24))),
        ("Stripe key", format!("sk_{}_{}", "live", random(5, 24))),
        ("Anthropic key", format!("sk-{}-api03-{}", "ant", random(6, 95))),
        ("OpenAI key", format!("sk-{}-{}", "proj", random(7, 80))),
        ("Google API key", format!("AI{}{}", "za", random(8, 35))),
        ("npm token", format!("np{}_{}", 'm', random(9, 36))),
        ("PyPI token", format!("py{}-AgE{}", "pi", random(10, 90))),
        ("Hugging Face token", format!("h{}_{}", 'f', random(11, 34))),
        ("SendGrid key", format!("S{}.{}.{}", 'G', random(12, 22), random(13, 43))),
    ];
    for (kind, key) in keys {
        for wrapping in ["@", "+@", "12\t@", r#"{"a":"b\n@\n"}"#, "?k%3D@&", "token = '@'", "é@é"]
        {
            let text = wrapping.replace('@', &key);
            assert_eq!(reported(&text), [kind], "{text}");
            let masks = Masks::default();
            assert_eq!(masks.mask(&text), wrapping.replace('@', &Masks::default().mask(&key)));
            assert!(has_mask(&masks.mask(&text)));
            assert_eq!(masks.unmask(&masks.mask(&text)), text);
        }
    }
}

#[test]
fn evident_fakes_are_masked_but_not_reported() {
    let fakes = [
        format!("AK{}IOSFODNN7EXAMPLE", "IA"),
        format!("gh{}_{}", 'p', "X".repeat(36)),
        format!("gh{}_1234567890{}", 'p', random(1, 26)),
        format!("eyJ{}.eyJ{}.{}", random(1, 20), random(2, 30), random(3, 43)),
    ];
    for fake in fakes {
        assert_eq!(reported(&fake), [""; 0], "{fake}");
        assert!(has_mask(&Masks::default().mask(&fake)), "{fake}");
    }
}

#[test]
fn secrets_known_by_their_surroundings_are_masked_but_not_reported() {
    let opaque = random(4, 32);
    let cases = [
        ("password = \"§\"", "hunter"),
        ("password_confirmation: '§'", "48151623"),
        ("password = '§'", "correct horse battery"),
        (r#"{\"db_password\": \"§\"}"#, "hunter2"),
        ("const API_KEY: &str = \"§\";", &opaque),
        ("config['secret'] = b'§'", &opaque),
        ("export DB_PASSWORD=§ # local", "sunshine"),
        ("+  password: §\n", "hunter2!"),
        ("aws_secret_access_key = §\n", &opaque),
        ("https://host.invalid/?access_token=§&page=2", &opaque),
        ("postgres://app:§@db.invalid/app", "p@ss-w0rd"),
        ("curl -H 'Authorization: Bearer §'", &opaque),
        ("\"Authorization\": \"Basic §\"", "dXNlcjpodW50ZXI="),
    ];
    for (wrapping, secret) in cases {
        let text = wrapping.replace('§', secret);
        let found: Vec<_> =
            scan(&text).into_iter().map(|s| (&text[s.span], s.well_known)).collect();
        assert_eq!(found, [(secret, false)], "{text}");
    }
}

#[test]
fn ordinary_code_comes_through_unchanged() {
    let code = r#"
        token = next_token()
        token = tokens[0]
        password = args.password
        password = password2
        self.secret = base64.b64decode(raw)
        let token: Token = lexer::next_token2;
        token: Uint8Array;
        password: string
        password: Optional[str] = None
        if password == "" or token == other_value_1:
        connect(password=db_password, api_key=OPENAI_API_KEY)
        TOKEN = "access_token"
        PASSWORD = "password"
        password: "Enter your password"
        url = "password=" + password + "&user=" + user
        DB_PASSWORD=${DB_PASSWORD}
        token: ${{ secrets.GITHUB_TOKEN }}
        max_token = 1000000
        headers = {"Authorization": f"Bearer {token}"}
        // Uses bearer authentication.
        dsn = f"postgres://{user}:{password}@{host}:5432/db"
        see https://host.invalid:8080/@scope/name
        task-scheduler-configuration-management-panel
    "#;
    assert_eq!(Masks::default().mask(code), code);
}

#[test]
fn no_line_of_a_private_key_survives() {
    let (key, body) = private_key();
    let prefixed = |prefix: &dyn Fn(usize) -> String| -> String {
        key.lines().enumerate().map(|(at, line)| format!("{}{line}\n", prefix(at))).collect()
    };
    let whole = [
        key.clone(),
        key.replace('\n', "\r\n"),
        key.replace('\n', " "),
        serde_json::to_string(&key).unwrap(),
        serde_json::to_string(&serde_json::to_string(&key).unwrap()).unwrap(),
        key.replace('\n', "\\n\" +\n  \""),
        prefixed(&|_| "+".into()),
        prefixed(&|at| format!("{} | ", 1000 + at)),
        prefixed(&|at| format!("deploy/keys/production2/server.pem:{at}:")),
    ];
    for text in &whole {
        assert_eq!(reported(text), [PRIVATE_KEY], "{text}");
        let spans: Vec<_> = scan(text).into_iter().map(|secret| &text[secret.span]).collect();
        assert_eq!(spans, body, "{text}");
    }
    let lines: Vec<&str> = key.lines().collect();
    let taught = Masks::default();
    taught.learn(&key);
    for (masks, window) in [(Masks::default(), 0..3), (Masks::default(), 4..9), (taught, 3..8)] {
        let masked = masks.mask(&lines[window.clone()].join("\n"));
        assert!(body.iter().all(|line| !masked.contains(line)), "{masked}");
        assert_eq!(masked.lines().count(), window.len());
    }
}

#[test]
fn a_secret_met_once_is_masked_without_its_context() {
    let masks = Masks::default();
    masks.learn("password = 'tr0ub4dor&3'\nDB_PASSWORD=postgres\n");
    masks.add_known("our-own-key");
    for text in ["it is tr0ub4dor&3.", "401: bad key our-own-key"] {
        assert!(has_mask(&masks.mask(text)), "{text}");
        assert_eq!(masks.unmask(&masks.mask(text)), text);
    }
    assert_eq!(masks.mask("import postgres"), "import postgres");
}

#[test]
fn a_token_that_two_passwords_share_is_never_unmasked() {
    let masks = Masks::default();
    let texts: Vec<String> = (0..300).map(|n| format!("password = 'hunter{n}'")).collect();
    let masked: Vec<String> = texts.iter().map(|text| masks.mask(text)).collect();
    let back: Vec<String> = masked.iter().map(|text| masks.unmask(text)).collect();
    assert!(back.iter().any(|text| has_mask(text)), "twelve bits must collide");
    assert!(back.iter().zip(&texts).all(|(back, text)| back == text || has_mask(back)));
}

#[test]
fn another_process_recovers_a_quote_from_its_file() {
    let (short, long) = ("tr0ub4dor&3", "q8Zr3kV1xN7bT2mW9cY4hL6d");
    let text = format!("import db\n\ndb.open('{short}', {long})\nlog(x{long}y)\n");
    let first = Masks::default();
    first.learn(&format!("password = '{short}'\ntoken = '{long}'\n"));
    let source = crate::text::Source::new(&text);
    for quote in [source.line(2), source.line(3), &text, short, long] {
        let (masked, second) = (first.mask(quote), Masks::default());
        assert!(has_mask(&second.unmask(&masked)), "{masked}");
        assert_eq!(second.unmask_in(&masked, &source), quote);
        assert_eq!(second.mask(quote), masked);
    }
    let masked = first.mask(source.line(2));
    let wrapped = crate::text::Source::new(&text.replace("open(", "open(\n    "));
    assert_eq!(Masks::default().unmask_in(&masked, &wrapped), source.line(2));
    let changed = crate::text::Source::new(&text.replace(short, "another one"));
    assert_eq!(Masks::default().unmask_in(&masked, &changed), masked);
}

#[test]
fn an_edit_teaches_what_the_whole_text_would() {
    let (key, body) = private_key();
    let unarmoured: String = key.lines().skip(1).map(|line| format!("{line}\n")).collect();
    let password = "a\npassword = 'tr0ub4dor&3'\na\n";
    let cases = [
        ("a\na\n", password, "tr0ub4dor&3"),
        ("", password, "tr0ub4dor&3"),
        (&unarmoured.replace("PRIVATE", ""), &key, &body[0]),
    ];
    for (old, new, secret) in cases {
        let masks = Masks::default();
        masks.learn(old);
        assert_eq!(masks.mask(secret), secret);
        let [old, new] = [old, new].map(crate::text::Source::new);
        masks.learn_edit(&old, &new, &FileKind::Other);
        assert!(has_mask(&masks.mask(secret)), "{secret}");
    }
}

#[test]
fn a_span_follows_its_text() {
    let text = format!("a {} b", github());
    let underlined = |span| {
        let (masked, span) = Masks::default().mask_with_span(&text, span);
        masked[span].to_owned()
    };
    assert_eq!(underlined(0..1), "a");
    assert_eq!(underlined(43..44), "b");
    assert_eq!(underlined(5..9), Masks::default().mask(&github()));
}

proptest! {
    #![proptest_config(crate::text::seeded(256))]

    #[test]
    fn masking_is_idempotent_and_keeps_lines(picks in prop::collection::vec(0..16_usize, 0..14)) {
        let (key, token) = (private_key().0, github());
        let pieces = [
            "password", "TOKEN", "=", ": ", "\"", "\\", "\n", " ", "é", "hunter22", "://u:", "@h",
            "Bearer ", &token, &key, &key[..100],
        ];
        let text: String = picks.iter().map(|pick| pieces[*pick]).collect();
        let masks = Masks::default();
        let masked = masks.mask(&text);
        prop_assert_eq!(masked.matches('\n').count(), text.matches('\n').count());
        prop_assert_eq!(&masks.mask(&masked), &masked);
        prop_assert_eq!(masks.unmask(&masked), text);
    }
}
