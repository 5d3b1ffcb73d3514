CREATE TABLE "User" (id bigint PRIMARY KEY, name text NOT NULL);
CREATE TABLE "Profile" (id bigint PRIMARY KEY, data jsonb NOT NULL, "userId" bigint NOT NULL UNIQUE REFERENCES "User");
CREATE TABLE "Post" (id bigint PRIMARY KEY, title text NOT NULL, "authorId" bigint NOT NULL REFERENCES "User");
CREATE TABLE "Tag" (id bigserial PRIMARY KEY, name text NOT NULL UNIQUE);
CREATE TABLE "_PostToTag" ("A" bigint REFERENCES "Post", "B" bigint REFERENCES "Tag", PRIMARY KEY ("A", "B"));
