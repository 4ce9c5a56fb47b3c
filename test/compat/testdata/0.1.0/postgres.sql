--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: hookwell_released; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA hookwell_released;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: hookwell_attempts; Type: TABLE; Schema: hookwell_released; Owner: -
--

CREATE TABLE hookwell_released.hookwell_attempts (
    event bigint NOT NULL,
    destination text NOT NULL COLLATE pg_catalog."C",
    number bigint NOT NULL,
    at bigint NOT NULL,
    duration bigint NOT NULL,
    status bigint NOT NULL,
    error bytea NOT NULL,
    output bytea NOT NULL
);


--
-- Name: hookwell_deliveries; Type: TABLE; Schema: hookwell_released; Owner: -
--

CREATE TABLE hookwell_released.hookwell_deliveries (
    event bigint NOT NULL,
    due bigint NOT NULL,
    nonce bigint NOT NULL,
    attempts bigint DEFAULT 0 NOT NULL,
    spent bigint DEFAULT 0 NOT NULL,
    token bigint,
    lane bigint,
    "position" bigint,
    deadline bigint,
    state smallint NOT NULL,
    fate smallint,
    destination text NOT NULL COLLATE pg_catalog."C",
    fault bytea,
    CONSTRAINT hookwell_deliveries_check CHECK (((lane IS NULL) OR ((state < 1) OR (state > 3)) OR (NOT ("position" IS DISTINCT FROM 0))))
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='50000', vacuum_index_cleanup='on', vacuum_truncate=off);


--
-- Name: hookwell_destinations; Type: TABLE; Schema: hookwell_released; Owner: -
--

CREATE TABLE hookwell_released.hookwell_destinations (
    name text NOT NULL COLLATE pg_catalog."C",
    paused boolean DEFAULT false NOT NULL,
    down boolean DEFAULT false NOT NULL,
    next_at bigint DEFAULT 0 NOT NULL
);


--
-- Name: hookwell_events; Type: TABLE; Schema: hookwell_released; Owner: -
--

CREATE TABLE hookwell_released.hookwell_events (
    id bigint NOT NULL,
    source text NOT NULL COLLATE pg_catalog."C",
    type bytea NOT NULL,
    provider_id bytea NOT NULL,
    payload bytea NOT NULL
)
WITH (toast_tuple_target='8160');
ALTER TABLE ONLY hookwell_released.hookwell_events ALTER COLUMN payload SET STORAGE EXTERNAL;


--
-- Name: hookwell_keys; Type: TABLE; Schema: hookwell_released; Owner: -
--

CREATE TABLE hookwell_released.hookwell_keys (
    hash bytea NOT NULL,
    event bigint NOT NULL,
    weak boolean NOT NULL
);


--
-- Name: hookwell_marks; Type: TABLE; Schema: hookwell_released; Owner: -
--

CREATE TABLE hookwell_released.hookwell_marks (
    name text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: hookwell_serial; Type: SEQUENCE; Schema: hookwell_released; Owner: -
--

CREATE SEQUENCE hookwell_released.hookwell_serial
    START WITH 0
    INCREMENT BY 1
    MINVALUE 0
    MAXVALUE 2097151
    CACHE 1
    CYCLE;


--
-- Name: hookwell_tallies; Type: TABLE; Schema: hookwell_released; Owner: -
--

CREATE TABLE hookwell_released.hookwell_tallies (
    span bigint NOT NULL,
    start bigint NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    detail text NOT NULL COLLATE pg_catalog."C",
    count bigint NOT NULL,
    last bigint NOT NULL
);


--
-- Name: hookwell_version; Type: TABLE; Schema: hookwell_released; Owner: -
--

CREATE TABLE hookwell_released.hookwell_version (
    version bigint NOT NULL
);


--
-- Data for Name: hookwell_attempts; Type: TABLE DATA; Schema: hookwell_released; Owner: -
--

INSERT INTO hookwell_released.hookwell_attempts VALUES (3772367083929600001, 'ok', 1, 1798804800010000, 242, 418, '\x', '\x6b65792068775f333435613233653034303030303030315f397a6165763131396f777a68');
INSERT INTO hookwell_released.hookwell_attempts VALUES (3772367083940085766, 'ordered', 1, 1798804800010000, 253, 418, '\x6c61746572', '\x6b65792068775f333435613233653034306130303030365f317238767332346571766e6c');
INSERT INTO hookwell_released.hookwell_attempts VALUES (3772367083931697154, 'refusing', 1, 1798804800010000, 256, 418, '\x7265667573656420ff', '\x6b65792068775f333435613233653034303230303030325f756679767062306170317430');
INSERT INTO hookwell_released.hookwell_attempts VALUES (3772367083933794307, 'refusing', 1, 1798804800010000, 538, 418, '\x7265667573656420ff', '\x6b65792068775f333435613233653034303430303030335f646863646c70666e38686569');


--
-- Data for Name: hookwell_deliveries; Type: TABLE DATA; Schema: hookwell_released; Owner: -
--

INSERT INTO hookwell_released.hookwell_deliveries VALUES (3772367083935891460, 0, 4227156155916229650, 0, 0, NULL, NULL, NULL, NULL, 0, NULL, 'faulty', '\x7768656e3a206e6f2073756368206669656c64');
INSERT INTO hookwell_released.hookwell_deliveries VALUES (3772367083937988613, 0, 0, 0, 0, NULL, NULL, NULL, NULL, 5, NULL, '@shop', NULL);
INSERT INTO hookwell_released.hookwell_deliveries VALUES (3772367083942182919, 1798804800006000, 3722244902473519700, 0, 0, NULL, 6842638006712963997, 1, NULL, 4, NULL, 'ordered', NULL);
INSERT INTO hookwell_released.hookwell_deliveries VALUES (3772367083944280072, 0, 962843245869095234, 0, 0, NULL, 6842638006712963997, NULL, 1798805160007000, 8, NULL, 'debounced', NULL);
INSERT INTO hookwell_released.hookwell_deliveries VALUES (3772367083946377225, 1798804860008000, 333751420403808550, 0, 0, NULL, 6842638006712963997, 0, 1798805160007000, 2, NULL, 'debounced', NULL);
INSERT INTO hookwell_released.hookwell_deliveries VALUES (3772367083948474378, 1798804800009000, 4376126225540840406, 0, 0, NULL, NULL, NULL, NULL, 1, NULL, 'paused', NULL);
INSERT INTO hookwell_released.hookwell_deliveries VALUES (3772367083929600001, 0, 1313618406630611453, 1, 0, NULL, NULL, NULL, NULL, 7, NULL, 'ok', NULL);
INSERT INTO hookwell_released.hookwell_deliveries VALUES (3772367083940085766, 1798804801078814, 231240114601238721, 1, 0, NULL, 6842638006712963997, 0, NULL, 2, NULL, 'ordered', NULL);
INSERT INTO hookwell_released.hookwell_deliveries VALUES (3772367083931697154, 0, 4007035967869488996, 1, 0, NULL, NULL, NULL, NULL, 0, NULL, 'refusing', NULL);
INSERT INTO hookwell_released.hookwell_deliveries VALUES (3772367083933794307, 0, 1774493938352385306, 1, 0, NULL, NULL, NULL, NULL, 6, NULL, 'refusing', NULL);
INSERT INTO hookwell_released.hookwell_deliveries VALUES (3772367083950571531, 1798804860011000, 3064966146989829795, 1, 0, 1, NULL, NULL, NULL, 3, NULL, 'crashed', NULL);


--
-- Data for Name: hookwell_destinations; Type: TABLE DATA; Schema: hookwell_released; Owner: -
--

INSERT INTO hookwell_released.hookwell_destinations VALUES ('crashed', false, false, 0);
INSERT INTO hookwell_released.hookwell_destinations VALUES ('faulty', false, false, 0);
INSERT INTO hookwell_released.hookwell_destinations VALUES ('ordered', false, false, 0);
INSERT INTO hookwell_released.hookwell_destinations VALUES ('debounced', false, false, 0);
INSERT INTO hookwell_released.hookwell_destinations VALUES ('@shop', false, false, 0);
INSERT INTO hookwell_released.hookwell_destinations VALUES ('ok', false, false, 0);
INSERT INTO hookwell_released.hookwell_destinations VALUES ('refusing', false, false, 0);
INSERT INTO hookwell_released.hookwell_destinations VALUES ('paused', true, false, 0);


--
-- Data for Name: hookwell_events; Type: TABLE DATA; Schema: hookwell_released; Owner: -
--

INSERT INTO hookwell_released.hookwell_events VALUES (3772367083929600001, 'shop', '\x6f6b', '\x646f6e65', '\x010004504f53540008653635643938353400040c436f6e74656e742d54797065106170706c69636174696f6e2f6a736f6e11582d4769746875622d44656c697665727904646f6e650e582d4769746875622d4576656e74026f6b13582d4875622d5369676e61747572652d323536477368613235363d3733346437306533366162336264383864633633306331666239633132656336613563666165323036396634663235303062313463623563373331353432363617587b202262223a312e30207d0d0a00ff20c3a920646f6e654ece09aa');
INSERT INTO hookwell_released.hookwell_events VALUES (3772367083931697154, 'shop', '\x7265667573696e67', '\x64656164', '\x010004504f53540008653635643938353400040c436f6e74656e742d54797065106170706c69636174696f6e2f6a736f6e11582d4769746875622d44656c697665727904646561640e582d4769746875622d4576656e74087265667573696e6713582d4875622d5369676e61747572652d323536477368613235363d3839663966623139396630383066383364376132623461383931373835656266313335333233663332313437303932353632616431353764626332346430643017587b202262223a312e30207d0d0a00ff20c3a9206465616474fb99c6');
INSERT INTO hookwell_released.hookwell_events VALUES (3772367083933794307, 'shop', '\x7265667573696e67', '\x646973636172646564', '\x010004504f53540008653635643938353400040c436f6e74656e742d54797065106170706c69636174696f6e2f6a736f6e11582d4769746875622d44656c6976657279096469736361726465640e582d4769746875622d4576656e74087265667573696e6713582d4875622d5369676e61747572652d323536477368613235363d313166633034323333376466656139633338306136313735313461653634303430333066613165313664323939386637306266653761613464383661623139351c6c7b202262223a312e30207d0d0a00ff20c3a9206469736361726465644ec49532');
INSERT INTO hookwell_released.hookwell_events VALUES (3772367083935891460, 'shop', '\x6661756c7479', '\x6d6973726f75746564', '\x010004504f53540008653635643938353400040c436f6e74656e742d54797065106170706c69636174696f6e2f6a736f6e11582d4769746875622d44656c6976657279096d6973726f757465640e582d4769746875622d4576656e74066661756c747913582d4875622d5369676e61747572652d323536477368613235363d633935383266613239666338383636613432356538613866663563346466646632343431613562623637383763626430396131386235373931613135623939311c6c7b202262223a312e30207d0d0a00ff20c3a9206d6973726f75746564712203f0');
INSERT INTO hookwell_released.hookwell_events VALUES (3772367083937988613, 'shop', '\x6e6f7768657265', '\x756e726f75746564', '\x010004504f53540008653635643938353400040c436f6e74656e742d54797065106170706c69636174696f6e2f6a736f6e11582d4769746875622d44656c697665727908756e726f757465640e582d4769746875622d4576656e74076e6f776865726513582d4875622d5369676e61747572652d323536477368613235363d633165616632616666313562663333323465323164386362316333353364333134653765306335636631613434306330666134666465346137396466393765381b687b202262223a312e30207d0d0a00ff20c3a920756e726f757465643a596481');
INSERT INTO hookwell_released.hookwell_events VALUES (3772367083940085766, 'shop', '\x6f726465726564', '\x7265747279696e67', '\x010004504f53540008653635643938353400040c436f6e74656e742d54797065106170706c69636174696f6e2f6a736f6e11582d4769746875622d44656c6976657279087265747279696e670e582d4769746875622d4576656e74076f72646572656413582d4875622d5369676e61747572652d323536477368613235363d396566333333643737396562613065326466346661353331373261353062623530356133636335633536316533346134616333333030343834363731303430341b687b202262223a312e30207d0d0a00ff20c3a9207265747279696e67e71dd4a9');
INSERT INTO hookwell_released.hookwell_events VALUES (3772367083942182919, 'shop', '\x6f726465726564', '\x68656c64', '\x010004504f53540008653635643938353400040c436f6e74656e742d54797065106170706c69636174696f6e2f6a736f6e11582d4769746875622d44656c69766572790468656c640e582d4769746875622d4576656e74076f72646572656413582d4875622d5369676e61747572652d323536477368613235363d3133323238373633373832356535363463356638363038323131353662646462613261383035633265386564383935363635316565656432333166396639663217587b202262223a312e30207d0d0a00ff20c3a92068656c64dc8c5c8a');
INSERT INTO hookwell_released.hookwell_events VALUES (3772367083944280072, 'shop', '\x6465626f756e636564', '\x73757065727365646564', '\x010004504f53540008653635643938353400040c436f6e74656e742d54797065106170706c69636174696f6e2f6a736f6e11582d4769746875622d44656c69766572790a737570657273656465640e582d4769746875622d4576656e74096465626f756e63656413582d4875622d5369676e61747572652d323536477368613235363d396361663262323933323836346336356435363431313836356336383530623534356666653736306564636163356263383931643638343934623665326665651d707b202262223a312e30207d0d0a00ff20c3a9207375706572736564656406796c85');
INSERT INTO hookwell_released.hookwell_events VALUES (3772367083946377225, 'shop', '\x6465626f756e636564', '\x6465626f756e63696e67', '\x010004504f535400086536356439383534000413582d4875622d5369676e61747572652d323536477368613235363d303431666333353132346132646337636434636339643436363232646434383864616337333930363337626531323863616466353430386161656435333063620c436f6e74656e742d54797065106170706c69636174696f6e2f6a736f6e11582d4769746875622d44656c69766572790a6465626f756e63696e670e582d4769746875622d4576656e74096465626f756e6365641d707b202262223a312e30207d0d0a00ff20c3a9206465626f756e63696e67ee46e19f');
INSERT INTO hookwell_released.hookwell_events VALUES (3772367083948474378, 'shop', '\x706175736564', '\x706175736564', '\x010004504f53540008653635643938353400040c436f6e74656e742d54797065106170706c69636174696f6e2f6a736f6e11582d4769746875622d44656c6976657279067061757365640e582d4769746875622d4576656e740670617573656413582d4875622d5369676e61747572652d323536477368613235363d6164613336303765306465326231326135363762373664666434333530373065396665303931373034613564653833396139336232613433653533313039633019607b202262223a312e30207d0d0a00ff20c3a92070617573656400d3705a');
INSERT INTO hookwell_released.hookwell_events VALUES (3772367083950571531, 'shop', '\x63726173686564', '\x72756e6e696e67', '\x010004504f53540008653635643938353400040c436f6e74656e742d54797065106170706c69636174696f6e2f6a736f6e11582d4769746875622d44656c69766572790772756e6e696e670e582d4769746875622d4576656e74076372617368656413582d4875622d5369676e61747572652d323536477368613235363d353934393036653361653731663263323532386432666138366135616634303536383362383934613561323162373535336561663532343030613231356463301a647b202262223a312e30207d0d0a00ff20c3a92072756e6e696e6798324bdc');


--
-- Data for Name: hookwell_keys; Type: TABLE DATA; Schema: hookwell_released; Owner: -
--

INSERT INTO hookwell_released.hookwell_keys VALUES ('\x0fedead8d392088e4288b29d08c97a14', 3765119326617600000, false);
INSERT INTO hookwell_released.hookwell_keys VALUES ('\x1b5fec4f71f6ccee5f57f112ca7e99b5', 3765119326617600000, true);
INSERT INTO hookwell_released.hookwell_keys VALUES ('\xa4c3ed04a95a4fbdb47f748316734ba7', 3772367083929600001, false);
INSERT INTO hookwell_released.hookwell_keys VALUES ('\xe25a2e34072c15d725046a69e3146025', 3772367083929600001, true);
INSERT INTO hookwell_released.hookwell_keys VALUES ('\x28a3a5e81d1e7f1a0ec795aa5a99c6af', 3772367083931697154, false);
INSERT INTO hookwell_released.hookwell_keys VALUES ('\x5f29685b927eb286f8e429936e20b1a6', 3772367083931697154, true);
INSERT INTO hookwell_released.hookwell_keys VALUES ('\x1fcc4b37141c43d2f07981dc86193a1a', 3772367083933794307, false);
INSERT INTO hookwell_released.hookwell_keys VALUES ('\x7ff9be791586735cd1a79410b530443d', 3772367083933794307, true);
INSERT INTO hookwell_released.hookwell_keys VALUES ('\x1c8f6bc58461f081a0fae532d7941049', 3772367083935891460, false);
INSERT INTO hookwell_released.hookwell_keys VALUES ('\x2513bbba92112d9ae0cf0ed6f58772a7', 3772367083935891460, true);
INSERT INTO hookwell_released.hookwell_keys VALUES ('\x0c6dd59bc6f40a560b7023328b8d368c', 3772367083937988613, false);
INSERT INTO hookwell_released.hookwell_keys VALUES ('\x2c63fd56ac91268356693b1492622c5a', 3772367083937988613, true);
INSERT INTO hookwell_released.hookwell_keys VALUES ('\x66e11022d98c6ac708929be9bdf756f1', 3772367083940085766, false);
INSERT INTO hookwell_released.hookwell_keys VALUES ('\xa62f317c449c124f709ee313f17af31c', 3772367083940085766, true);
INSERT INTO hookwell_released.hookwell_keys VALUES ('\x643c0f90962f57921f0477a4cfd8c04f', 3772367083942182919, true);
INSERT INTO hookwell_released.hookwell_keys VALUES ('\xc20dea4d876b9e84254b8af8cdaf72f1', 3772367083942182919, false);
INSERT INTO hookwell_released.hookwell_keys VALUES ('\x444bd9c51d512a61336703aedcc28a88', 3772367083944280072, false);
INSERT INTO hookwell_released.hookwell_keys VALUES ('\xeace7a86a34ce91b65611f37a775b45e', 3772367083944280072, true);
INSERT INTO hookwell_released.hookwell_keys VALUES ('\x160a40a95d06c6281a659583a91090a2', 3772367083946377225, true);
INSERT INTO hookwell_released.hookwell_keys VALUES ('\xcc585caab7db5fc03c021bb41196c69b', 3772367083946377225, false);
INSERT INTO hookwell_released.hookwell_keys VALUES ('\x13a6c38af5e165cbc0c44e59148be440', 3772367083948474378, true);
INSERT INTO hookwell_released.hookwell_keys VALUES ('\xa7a9dc5bcf713cb33556ca6828e9471e', 3772367083948474378, false);
INSERT INTO hookwell_released.hookwell_keys VALUES ('\x8a0f2158ce2d1cd1eaf09a90e2d346af', 3772367083950571531, true);
INSERT INTO hookwell_released.hookwell_keys VALUES ('\xc071cf5f5ed685dd44659f94e154737e', 3772367083950571531, false);


--
-- Data for Name: hookwell_marks; Type: TABLE DATA; Schema: hookwell_released; Owner: -
--



--
-- Data for Name: hookwell_tallies; Type: TABLE DATA; Schema: hookwell_released; Owner: -
--

INSERT INTO hookwell_released.hookwell_tallies VALUES (0, 0, 'accepted', 'shop', '', 11, 1798804800009000);
INSERT INTO hookwell_released.hookwell_tallies VALUES (0, 0, 'dead', 'refusing', '', 2, 1798804800010000);
INSERT INTO hookwell_released.hookwell_tallies VALUES (0, 0, 'done', 'ok', '', 2, 1798804800010000);
INSERT INTO hookwell_released.hookwell_tallies VALUES (0, 0, 'failed', 'ordered', '', 1, 1798804800010000);
INSERT INTO hookwell_released.hookwell_tallies VALUES (0, 0, 'failed', 'refusing', '', 2, 1798804800010000);
INSERT INTO hookwell_released.hookwell_tallies VALUES (0, 0, 'secret', 'shop', 'e65d9854', 11, 1798804800009000);
INSERT INTO hookwell_released.hookwell_tallies VALUES (60000000, 1798804800000000, 'accepted', 'shop', '', 10, 1798804800009000);
INSERT INTO hookwell_released.hookwell_tallies VALUES (60000000, 1798804800000000, 'dead', 'refusing', '', 2, 1798804800010000);
INSERT INTO hookwell_released.hookwell_tallies VALUES (60000000, 1798804800000000, 'done', 'ok', '', 1, 1798804800010000);
INSERT INTO hookwell_released.hookwell_tallies VALUES (60000000, 1798804800000000, 'failed', 'ordered', '', 1, 1798804800010000);
INSERT INTO hookwell_released.hookwell_tallies VALUES (60000000, 1798804800000000, 'failed', 'refusing', '', 2, 1798804800010000);
INSERT INTO hookwell_released.hookwell_tallies VALUES (60000000, 1798804800000000, 'secret', 'shop', 'e65d9854', 10, 1798804800009000);
INSERT INTO hookwell_released.hookwell_tallies VALUES (3600000000, 1798804800000000, 'accepted', 'shop', '', 10, 1798804800009000);
INSERT INTO hookwell_released.hookwell_tallies VALUES (3600000000, 1798804800000000, 'dead', 'refusing', '', 2, 1798804800010000);
INSERT INTO hookwell_released.hookwell_tallies VALUES (3600000000, 1798804800000000, 'done', 'ok', '', 1, 1798804800010000);
INSERT INTO hookwell_released.hookwell_tallies VALUES (3600000000, 1798804800000000, 'failed', 'ordered', '', 1, 1798804800010000);
INSERT INTO hookwell_released.hookwell_tallies VALUES (3600000000, 1798804800000000, 'failed', 'refusing', '', 2, 1798804800010000);
INSERT INTO hookwell_released.hookwell_tallies VALUES (3600000000, 1798804800000000, 'secret', 'shop', 'e65d9854', 10, 1798804800009000);


--
-- Data for Name: hookwell_version; Type: TABLE DATA; Schema: hookwell_released; Owner: -
--

INSERT INTO hookwell_released.hookwell_version VALUES (1);


--
-- Name: hookwell_serial; Type: SEQUENCE SET; Schema: hookwell_released; Owner: -
--

SELECT pg_catalog.setval('hookwell_released.hookwell_serial', 11, true);


--
-- Name: hookwell_attempts hookwell_attempts_pkey; Type: CONSTRAINT; Schema: hookwell_released; Owner: -
--

ALTER TABLE ONLY hookwell_released.hookwell_attempts
    ADD CONSTRAINT hookwell_attempts_pkey PRIMARY KEY (event, destination, number);


--
-- Name: hookwell_deliveries hookwell_deliveries_pkey; Type: CONSTRAINT; Schema: hookwell_released; Owner: -
--

ALTER TABLE ONLY hookwell_released.hookwell_deliveries
    ADD CONSTRAINT hookwell_deliveries_pkey PRIMARY KEY (event, destination);


--
-- Name: hookwell_destinations hookwell_destinations_pkey; Type: CONSTRAINT; Schema: hookwell_released; Owner: -
--

ALTER TABLE ONLY hookwell_released.hookwell_destinations
    ADD CONSTRAINT hookwell_destinations_pkey PRIMARY KEY (name);


--
-- Name: hookwell_events hookwell_events_pkey; Type: CONSTRAINT; Schema: hookwell_released; Owner: -
--

ALTER TABLE ONLY hookwell_released.hookwell_events
    ADD CONSTRAINT hookwell_events_pkey PRIMARY KEY (id);


--
-- Name: hookwell_keys hookwell_keys_pkey; Type: CONSTRAINT; Schema: hookwell_released; Owner: -
--

ALTER TABLE ONLY hookwell_released.hookwell_keys
    ADD CONSTRAINT hookwell_keys_pkey PRIMARY KEY (hash);


--
-- Name: hookwell_marks hookwell_marks_pkey; Type: CONSTRAINT; Schema: hookwell_released; Owner: -
--

ALTER TABLE ONLY hookwell_released.hookwell_marks
    ADD CONSTRAINT hookwell_marks_pkey PRIMARY KEY (name);


--
-- Name: hookwell_tallies hookwell_tallies_pkey; Type: CONSTRAINT; Schema: hookwell_released; Owner: -
--

ALTER TABLE ONLY hookwell_released.hookwell_tallies
    ADD CONSTRAINT hookwell_tallies_pkey PRIMARY KEY (span, start, kind, name, detail);


--
-- Name: hookwell_version hookwell_version_pkey; Type: CONSTRAINT; Schema: hookwell_released; Owner: -
--

ALTER TABLE ONLY hookwell_released.hookwell_version
    ADD CONSTRAINT hookwell_version_pkey PRIMARY KEY (version);


--
-- Name: hookwell_deliveries_aside; Type: INDEX; Schema: hookwell_released; Owner: -
--

CREATE INDEX hookwell_deliveries_aside ON hookwell_released.hookwell_deliveries USING btree (state, event) WHERE ((state = 0) OR (state = 5) OR (state = 6) OR (state = 8));


--
-- Name: hookwell_deliveries_lane; Type: INDEX; Schema: hookwell_released; Owner: -
--

CREATE UNIQUE INDEX hookwell_deliveries_lane ON hookwell_released.hookwell_deliveries USING btree (destination, lane, "position") WHERE ("position" IS NOT NULL);


--
-- Name: hookwell_deliveries_queue; Type: INDEX; Schema: hookwell_released; Owner: -
--

CREATE INDEX hookwell_deliveries_queue ON hookwell_released.hookwell_deliveries USING btree (destination, state, due, event) WHERE (state <> 7);


--
-- Name: hookwell_events_kind; Type: INDEX; Schema: hookwell_released; Owner: -
--

CREATE INDEX hookwell_events_kind ON hookwell_released.hookwell_events USING btree (source, type, id);


--
-- PostgreSQL database dump complete
--
