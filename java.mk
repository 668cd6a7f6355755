# The Java agent, and what its tests run. Maven fetches all of it from Maven Central.

MVN := mvn --batch-mode --quiet -Djansi.noreset=true
JARS := bin/java
AGENT := bin/poolwatch-agent.jar
SHOP := examples/spring-shop
LIBRARIES := internal/driver/testdata/libraries
KAFKA := internal/lab/local/testdata/kafka
JAVA_SOURCES = $(shell find agent $(SHOP) internal -name '*.java' -not -path '*/target/*')

# Each is GROUP:ARTIFACT:VERSION[:jar:CLASSIFIER], under the name that the tests know it by.
hikari-4 := com.zaxxer:HikariCP:4.0.3
hikari-5 := com.zaxxer:HikariCP:5.1.0
hikari-6 := com.zaxxer:HikariCP:6.3.3
hikari-7 := com.zaxxer:HikariCP:7.1.0
druid := com.alibaba:druid:1.2.28
postgresql := org.postgresql:postgresql:42.7.15
mysql := com.mysql:mysql-connector-j:9.7.0
slf4j := org.slf4j:slf4j-api:2.0.17
opentelemetry := io.opentelemetry.javaagent:opentelemetry-javaagent:2.34.0
formatter := com.google.googlejavaformat:google-java-format:1.28.0:jar:all-deps
TEST_JARS := $(patsubst %,$(JARS)/%.jar,hikari-4 hikari-5 hikari-6 hikari-7 druid postgresql mysql slf4j)

profiles-3 := -Pboot3
profiles-druid := -Pboot3,druid

.PHONY: agent java-tests java-long-tests java-lint java-format

agent: $(AGENT) ## Build bin/poolwatch-agent.jar, with a JDK and Maven

$(AGENT): agent/pom.xml $(shell find agent/src -type f)
	rm -rf agent/target
	$(MVN) --file agent package
	mkdir -p bin && cp agent/target/poolwatch-agent.jar $@

java-tests: $(AGENT) $(JARS)/Subject.class $(JARS)/libraries/Libraries.class $(JARS)/shop-4.jar $(JARS)/kafka
java-long-tests: java-tests $(JARS)/shop-3.jar $(JARS)/shop-druid.jar $(JARS)/opentelemetry.jar

$(JARS)/Subject.class: agent/testdata/Subject.java $(TEST_JARS)
	javac -Xlint:all -Werror -cp $(JARS)/hikari-7.jar:$(JARS)/druid.jar -d $(JARS) $<

$(JARS)/libraries/Libraries.class: $(LIBRARIES)/pom.xml $(LIBRARIES)/Libraries.java
	rm -rf $(@D)
	$(MVN) --file $(LIBRARIES) org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies -DoutputDirectory=$(abspath $(@D))
	javac -Xlint:all -Werror -proc:none -cp '$(@D)/*' -d $(@D) $(LIBRARIES)/Libraries.java

$(JARS)/kafka: $(KAFKA)/pom.xml
	rm -rf $@ $@.new
	$(MVN) --file $(KAFKA) org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies -DoutputDirectory=$(abspath $@.new)
	mv $@.new $@

$(JARS)/shop-%.jar: $(SHOP)/pom.xml $(shell find $(SHOP)/src -type f)
	rm -rf $(SHOP)/target/$*
	$(MVN) --file $(SHOP) $(profiles-$*) package
	mkdir -p $(JARS) && cp $(SHOP)/target/$*/spring-shop.jar $@

$(JARS)/%.jar: java.mk
	$(MVN) org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy -Dartifact=$($*) -DoutputDirectory=$@.new
	mv $@.new/*.jar $@ && rmdir $@.new && touch $@

java-lint: $(JARS)/formatter.jar
	@java -jar $< --aosp --dry-run --set-exit-if-changed $(JAVA_SOURCES)

java-format: $(JARS)/formatter.jar
	@java -jar $< --aosp --replace $(JAVA_SOURCES)
