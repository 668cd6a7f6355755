server:
  address: 127.0.0.1
spring:
  application:
    name: shop
  jpa:
    open-in-view: true # the default, and one of the shop's mistakes
    hibernate:
      ddl-auto: update
management:
  endpoints:
    web:
      exposure:
        include: prometheus
