//! Indicators in the syntaxes of other programs, ranges, and what a feed marks as harmless.

use serde_json::json;

use crate::{Scratch, assert_refused, keys, read, rows};

#[test]
fn hosts_are_taken_out_of_any_syntax() {
    for list in [
        "address=/a.example/0.0.0.0\naddress=/b.example/#\n",
        "domain-needed\nlocal=/a.example/b.example/\n",
        "server=/a.example/\nserver=/b.example/\nserver=/good.example/#\n",
        "server:\n  local-zone: \"a.example\" always_nxdomain\n  local-zone: \"b.example\" refuse\n",
        "local-zone: \"a.example\" transparent\nlocal-data: \"a.example A 10.0.0.53\"\n\
         local-data: \"b.example 60 IN A 10.0.0.53\"\n",
        "zone \"a.example\" { type master; file \"null.zone\"; };\n\
         zone \"b.example\" { type master; file \"null.zone\"; };\n",
        "$TTL 30\n@ IN SOA ns.example. admin.example. (\n 1 ; serial\n 1h )\n IN NS ns.example.\n\
         a.example CNAME . ; seen, twice\n*.b.example\t60\tIN\tCNAME\tsinkhole.example.\n",
        "$ORIGIN rpz.example.\na.example.rpz.example. CNAME .\nb.example A 10.0.0.53\n",
        "[Adblock Plus 2.0]\n!see c.example\n||a.example^$third-party,script\n||b.example^|\n\
         c.example,d.example##.banner\n||e.example^$domain=f.example\n/banner/*\n@@||g.example^\n",
        "10.0.0.53 a.example\n10.0.0.53 b.example\n",
        "10.0.0.53\ta.example\n10.0.0.53\tb.example\n",
        "a.example:phishing, mostly\nb.example:\n",
        "payload:\n  - '+.a.example'\n  - 'b.example'\n",
        "block a.example\nblock b.example\n",
        "1. a.example\n2. b.example\n",
        "a.example b.example\n",
        "a.example^\n://b.example^\n",
        "(^|\\.)a\\.example$\n^b\\.example$\n",
        "*://*.a.example/*\nhttp://b.example/*\n",
        "a.example scanner\nb.example scanner, often\nb.example again, today\n",
        "127.0.0.1 localhost\nff02::1 ip6-allnodes\nff02::2 ip6-allrouters\n\
         255.255.255.255 broadcasthost\n0.0.0.0 a.example b.example\n",
        "\"a.example\",\n\"b.example\"\n",
        "a.example\u{200b}\nb\\.example\nN/A\n-\n",
        "[\"a.example\", \"b.example\", \"N/A\"]",
    ] {
        assert_eq!(keys(list), ["a.example", "b.example"], "{list:?}");
    }
}

#[test]
fn a_resolver_may_block_a_name_under_any_suffix() {
    assert_eq!(
        keys("address=/a.unlisted/\naddress=/duckdns.org/\n"),
        ["a.unlisted", "*.duckdns.org"]
    );
}

#[test]
fn addresses_are_taken_out_of_any_syntax() {
    for list in [
        "create bl hash:ip family inet\nadd bl 192.0.2.7 timeout 0\nadd bl 192.0.2.8\n\
         add bl 192.0.2.9 nomatch\n",
        "Published 2026-01-02 03:04:05\nLastStatus 2026-01-02 03:04:05\n\
         ExitAddress 192.0.2.7 2026-01-02 03:04:05\nExitAddress 192.0.2.8 2026-01-02 03:04:05\n",
        "192.0.2.7:\n\"192.0.2.8\":scanner\n",
        "deny 192.0.2.7;\ndeny 192.0.2.8;\nallow 192.0.2.9;\n",
        "iptables -A INPUT -s 192.0.2.7 -j DROP\niptables -A INPUT -s 192.0.2.8 -j DROP\n",
        "/ip firewall address-list\nadd list=bl address=192.0.2.7\nadd list=bl address=192.0.2.8\n",
        "192.0.2.7 a.example\n192.0.2.8 b.example\n",
        "192.0.2.7.\n192.000.002.008\n",
        "host,ips\nweb,\"192.0.2.7, 192.0.2.8\"\n",
        "ip,note\n192.0.2.7 (scanner),a\n192.0.2.8,b\nnone,c\n",
    ] {
        assert_eq!(keys(list), ["192.0.2.7", "192.0.2.8"], "{list:?}");
    }
}

#[test]
fn a_range_loads_however_it_is_written() {
    for list in [
        "192.0.2.*\n",
        "192.0.2.0-255\n",
        "192.000.002.000/24\n",
        "192.0.2.0/255.255.255.0\n",
        "192.0.2.0 255.255.255.0\n",
        "192.0.2.0\t255.255.255.0\n",
        "192.0.2.0 192.0.2.255\n",
        "192.000.002.000 - 192.000.002.255 , 000 , Some name\n",
        "Some a.example name:192.0.2.0-192.0.2.255\n",
        "192.0.2.:scanner\n",
        "access-list 1 deny 192.0.2.0 0.0.0.255\n",
        "24.0.2.0.192.rpz-ip CNAME .\n",
        "192.0.2.0,192.0.2.255,ZZ\n",
        "Start\tEnd\tNetblock\temail\n192.000.002.000\t192.000.002.255\t24\tabuse@a.example\n",
        "end,start\n192.0.2.255,192.0.2.0\n",
        "network,netmask\n192.0.2.0,255.255.255.0\n",
        "network,prefix_length\n192.0.2.0,24\n",
        r#"[{"first_ip": "192.0.2.0", "last_ip": "192.0.2.255"}]"#,
    ] {
        assert_eq!(keys(list), ["192.0.2.0/24"], "{list:?}");
    }
    assert_eq!(keys("from,to\n192.0.2.1,192.0.2.2\n"), ["192.0.2.1/32", "192.0.2.2/32"]);
    assert_eq!(keys("ip,netmask\n192.0.2.9,255.255.255.0\n"), ["192.0.2.9"]);
    assert_eq!(keys("48.zz.1.db8.2001.rpz-ip CNAME .\n"), ["2001:db8:1::/48"]);
}

#[test]
fn an_indicator_that_cannot_load_is_reported() {
    for line in [
        "ads*.c.example",
        "/^c\\.example$/",
        "||c*.example^",
        "http://c.example/x/*",
        "192.0.*.7",
        "192.0.2.9-3",
        "Made by c.example for you",
    ] {
        let (rows, warnings) = read(format!("a.example\nb.example\n{line}\n"), None).unwrap();
        assert_eq!(rows.as_object().unwrap().len(), 2, "{line}");
        assert!(warnings[0].contains(":3: skipped a row"), "{line}");
    }
    let mostly_text = "kim\nraj\nlee\nann\nadd bl 192.0.2.7\n";
    assert!(read(mostly_text, None).unwrap().1[0].contains(":5: most lines are plain text"));
    assert!(rows(mostly_text, Some("1")).get("add bl 192.0.2.7").is_some());
}

#[test]
fn text_that_only_mentions_an_indicator_keeps_its_whole_line() {
    let agents = [
        "Mozilla/5.0 (compatible; Bot/2.1; +http://a.example/bot)",
        "Mozilla/5.0 Chrome/120.0.0.0 Safari/537.36",
        "Mozilla/5.0 bot@a.example",
    ];
    assert_eq!(keys(&agents.join("\n")), agents);
    for texts in [["/go?to=a.example", "/x?ip=192.0.2.7"], ["CN=a.example", "CN=b.example"]] {
        assert_eq!(keys(&texts.join("\n")), texts);
    }
    let intel = "#fields\tindicator\tindicator_type\na.example\tIntel::DOMAIN\n\
                 my invoice.zip\tIntel::FILE_NAME\n";
    assert_eq!(keys(intel), ["a.example", "my invoice.zip"]);
    assert_eq!(keys("kim\nraj@a.example\n"), ["kim", "raj@a.example"]);
    assert_eq!(keys("none\nNA\nkim\n"), ["none", "NA", "kim"]);
}

#[test]
fn a_url_ends_at_a_space_only_if_a_remark_follows() {
    let wanted = ["http://a.example/x", "http://b.example/y"];
    assert_eq!(keys("http://a.example/x malware\nhttp://b.example/y phishing kit\n"), wanted);
    assert_eq!(keys("http://a.example/x http://b.example/y\n"), wanted);
    let spaced = ["http://a.example/a b.exe", "http://a.example/c d.exe"];
    assert_eq!(keys(&spaced.join("\n")), spaced);
    assert_eq!(keys("a.example/a b.exe\n"), ["a.example/a b.exe"]);
    assert_eq!(keys("url,n\na.example/a b,1\nb.example,2\n"), ["a.example/a b", "b.example"]);
}

#[test]
fn names_in_south_africa_are_hosts() {
    assert_eq!(keys("a.co.za # phishing\nb.example\n"), ["a.co.za", "b.example"]);
    assert_eq!(keys("a.org.za,phish\nb.example,c2\n"), ["a.org.za", "b.example"]);
}

#[test]
fn an_exception_holds_against_the_rest_of_its_feed() {
    let zeek = |column| {
        format!(
            "#fields\tindicator\t{column}\ncdn.bad.example\tT\ncdn.bad.example\tF\nbad.example\t-\n"
        )
    };
    for feed in [
        "||bad.example^\n@@||cdn.bad.example^\n",
        "address=/bad.example/\nserver=/cdn.bad.example/#\n",
        "*.bad.example CNAME .\n*.cdn.bad.example CNAME rpz-passthru.\n",
        &zeek("meta.whitelist"),
        &zeek("meta.remove"),
    ] {
        let scratch = Scratch::new();
        scratch.load("f", feed, &[]).succeeds();
        let asked = ["www.bad.example", "cdn.bad.example", "http://a.cdn.bad.example/"];
        assert_eq!(scratch.hits(&asked), [true, false, false], "{feed}");
        scratch.load("other", "bad.example\n", &[]).succeeds();
        assert_eq!(scratch.hits(&asked), [true; 3], "{feed}");
    }
    let scratch = Scratch::new();
    scratch.load("f", "*.a.example CNAME .\na.example CNAME rpz-passthru.\n", &[]).succeeds();
    scratch.load("g", "add s 192.0.2.0/24\nadd s 192.0.2.0/28 nomatch\n", &[]).succeeds();
    let asked = ["www.a.example", "a.example", "192.0.2.99", "192.0.2.3"];
    assert_eq!(scratch.hits(&asked), [true, false, true, false]);
    assert_refused("@@||a.example^\n", None, "its entries are allowed");
}

#[test]
fn misps_csv_loads_what_is_marked_for_detection() {
    let feed = "uuid,type,value,to_ids\n1,hostname,good.example,0\n2,ip-dst|port,192.0.2.7|443,1\n\
                3,filename|md5,a.exe|00ff,1\n4,mutex,m1,1\n5,mutex,m2,1\n";
    assert_eq!(keys(feed), ["192.0.2.7:443", "00ff", "m1", "m2"]);
    assert_eq!(keys("Value,To IDS\na.example,1.0\ngood.example,0.0\n"), ["a.example"]);
    let scratch = Scratch::new();
    scratch.load("f", feed, &["--all"]).succeeds();
    assert_eq!(scratch.indicator("good.example"), json!("good.example"));
}

#[test]
fn a_workbook_or_an_archive_is_called_what_it_is() {
    let tar = [&b"feed.txt"[..], &[0; 249], b"ustar\0"].concat();
    for (contents, message) in [
        (&b"PK\x03\x04\x14\0\xff[Content_Types].xml\0xl/workbook.xml"[..], "a workbook, not text"),
        (b"PK\x03\x04\x14\0\xfffeed.csv", "a ZIP archive"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "save the sheet as CSV"),
        (b"BZh91AY&SY\xff", "a bzip2 archive"),
        (&crate::common::gzip(tar), "a tar archive"),
    ] {
        assert_refused(contents, None, message);
    }
}
