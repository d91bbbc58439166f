CREATE TABLE public.access_keys (
    holder text NOT NULL,
    digest text NOT NULL,
    role bytea NOT NULL
);
CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.captures (
    id bigint NOT NULL,
    person_id bigint NOT NULL,
    finger text NOT NULL,
    template bytea NOT NULL,
    image bytea
);
CREATE TABLE public.changes (
    id bigint NOT NULL,
    person_id bigint NOT NULL
);
CREATE TABLE public.events (
    id bigint NOT NULL,
    "time" double precision NOT NULL,
    holder text,
    action text NOT NULL,
    outcome text NOT NULL,
    name text
);
CREATE TABLE public.gallery (
    key_id text NOT NULL,
    settings bytea NOT NULL
);
CREATE TABLE public.model (
    onnx bytea NOT NULL
);
CREATE TABLE public.people (
    id bigint NOT NULL,
    name text NOT NULL
);
ALTER TABLE ONLY public.access_keys
    ADD CONSTRAINT access_keys_digest_key UNIQUE (digest);
ALTER TABLE ONLY public.access_keys
    ADD CONSTRAINT access_keys_pkey PRIMARY KEY (holder);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.captures
    ADD CONSTRAINT captures_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.changes
    ADD CONSTRAINT changes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.gallery
    ADD CONSTRAINT gallery_pkey PRIMARY KEY (key_id);
ALTER TABLE ONLY public.people
    ADD CONSTRAINT people_name_key UNIQUE (name);
ALTER TABLE ONLY public.people
    ADD CONSTRAINT people_pkey PRIMARY KEY (id);
CREATE INDEX ix_captures_person_id ON public.captures USING btree (person_id);
CREATE INDEX ix_events_holder ON public.events USING btree (holder, outcome, "time");
CREATE INDEX ix_events_name ON public.events USING btree (name, outcome, "time");
CREATE INDEX ix_events_time ON public.events USING btree ("time");
ALTER TABLE ONLY public.captures
    ADD CONSTRAINT captures_person_id_fkey FOREIGN KEY (person_id) REFERENCES public.people(id);
